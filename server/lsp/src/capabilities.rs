//! What the editor and the server can do, settled once.

use tower_lsp::lsp_types::{
    ClientCapabilities, CodeLensOptions, CompletionOptions, ExecuteCommandOptions,
    ImplementationProviderCapability, OneOf, PositionEncodingKind, ServerCapabilities,
    TextDocumentSyncKind, TextDocumentSyncOptions, WorkspaceFoldersServerCapabilities,
    WorkspaceServerCapabilities,
};

use crate::command::Command;

/// What a column counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

impl Encoding {
    pub(crate) fn width(self, character: char) -> usize {
        match self {
            Self::Utf8 => character.len_utf8(),
            Self::Utf16 => character.len_utf16(),
        }
    }
}

/// What the editor can do.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Capabilities {
    pub encoding: Encoding,
    pub progress: bool,
    pub show_document: bool,
    pub refresh_lenses: bool,
    pub refresh_hints: bool,
    pub action_literals: bool,
    /// The editor wants the `ferry/…` notifications.
    pub notifications: bool,
}

impl Capabilities {
    pub(crate) fn resolve(client: &ClientCapabilities, notifications: bool) -> Self {
        let window = client.window.as_ref();
        let workspace = client.workspace.as_ref();
        let encodings = client.general.as_ref().and_then(|it| it.position_encodings.as_ref());
        let has_utf8 = encodings.is_some_and(|all| all.contains(&PositionEncodingKind::UTF8));
        let actions = client.text_document.as_ref().and_then(|it| it.code_action.as_ref());
        let lenses = workspace.and_then(|it| it.code_lens.as_ref()?.refresh_support);
        let hints = workspace.and_then(|it| it.inlay_hint.as_ref()?.refresh_support);
        Self {
            encoding: if has_utf8 { Encoding::Utf8 } else { Encoding::Utf16 },
            progress: window.and_then(|it| it.work_done_progress) == Some(true),
            show_document: window
                .and_then(|it| it.show_document.as_ref())
                .is_some_and(|it| it.support),
            refresh_lenses: lenses == Some(true),
            refresh_hints: hints == Some(true),
            action_literals: actions.is_some_and(|it| it.code_action_literal_support.is_some()),
            notifications,
        }
    }

    /// What the server offers to this editor.
    pub(crate) fn of_server(self) -> ServerCapabilities {
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            save: Some(true.into()),
            ..Default::default()
        };
        let folders = WorkspaceFoldersServerCapabilities {
            supported: Some(true),
            change_notifications: Some(OneOf::Left(true)),
        };
        ServerCapabilities {
            position_encoding: Some(match self.encoding {
                Encoding::Utf8 => PositionEncodingKind::UTF8,
                Encoding::Utf16 => PositionEncodingKind::UTF16,
            }),
            text_document_sync: Some(sync.into()),
            hover_provider: Some(true.into()),
            completion_provider: Some(CompletionOptions::default()),
            implementation_provider: Some(ImplementationProviderCapability::Simple(true)),
            code_action_provider: Some(true.into()),
            code_lens_provider: Some(CodeLensOptions { resolve_provider: Some(false) }),
            inlay_hint_provider: Some(OneOf::Left(true)),
            execute_command_provider: Some(ExecuteCommandOptions {
                commands: Command::NAMES.map(str::to_owned).into(),
                ..Default::default()
            }),
            workspace: Some(WorkspaceServerCapabilities {
                workspace_folders: Some(folders),
                file_operations: None,
            }),
            ..Default::default()
        }
    }
}
