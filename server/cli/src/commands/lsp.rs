//! `ferry lsp`.

use clap::Args;
use ferry_model::Result;

use crate::{Context, Exit};

#[derive(Debug, Args)]
pub(crate) struct Lsp {
    /// Has no effect: some editors pass it to every server.
    #[arg(long)]
    stdio: bool,
}

impl Lsp {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        // The protocol asks for status 1 after an `exit` that no `shutdown` came before.
        ferry_lsp::serve(context.host.clone()).map(Exit::verdict)
    }
}
