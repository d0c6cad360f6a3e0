//! Taking pieces out of a file, with everything else left as it was written.

use std::ops::Range;

use super::piece::{Kind, Piece};

/// Labels are wrapped to lines about this wide.
const LABELS_WIDTH: usize = 80;

/// A file with some pieces taken out.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Cut {
    /// What is left.
    pub text: Vec<u8>,
    /// For each piece that was taken out, where its stub ends or it would have stood.
    pub offsets: Vec<usize>,
}

/// Takes `cuts` out of `text`: indices into its `pieces`, in order and none inside another, each
/// with the statement that stands in for it if it is code that runs.
///
/// An arm whose statement is empty shares the line and the statement of the next, which must follow
/// it at once.
///
/// If any such statement is used, `preamble` becomes a line of its own before the first token.
pub fn cut(text: &[u8], pieces: &[Piece], cuts: &[(usize, String)], preamble: &str) -> Cut {
    let first_line = text.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    let newline: &[u8] = if first_line.ends_with(b"\r\n") { b"\r\n" } else { b"\n" };
    let mut writer = Writer { text, newline, out: Vec::new(), at: 0, owes_blank: false, width: 0 };
    if cuts.iter().any(|(index, _)| pieces[*index].kind.runs()) {
        writer.copy_to(pieces[0].code.start);
        writer.out.extend([preamble.as_bytes(), newline].concat());
    }
    let mut offsets = Vec::with_capacity(cuts.len());
    for (index, stub) in cuts {
        let piece = &pieces[*index];
        match piece.kind {
            Kind::Body => {
                writer.remove_comments(&pieces[piece.parent]);
                writer.stub_block(piece, stub);
            }
            Kind::Block => writer.stub_block(piece, stub),
            kind if kind.runs() => writer.stub_statements(piece, stub),
            _ => writer.remove(piece.bytes.clone()),
        }
        let is_stub = piece.kind.runs();
        offsets.push(if is_stub { writer.out.trim_ascii_end().len() } else { writer.out.len() });
    }
    writer.copy_to(text.len());
    Cut { text: writer.out, offsets }
}

struct Writer<'a> {
    text: &'a [u8],
    newline: &'a [u8],
    out: Vec<u8>,
    /// How much of `text` is dealt with.
    at: usize,
    /// A blank line went with what was just removed, and may still be needed before what follows.
    owes_blank: bool,
    /// How wide the labels are that wait on the last line for their stub.
    width: usize,
}

impl Writer<'_> {
    fn copy_to(&mut self, end: usize) {
        let Some(kept) = self.text.get(self.at..end).filter(|kept| !kept.is_empty()) else {
            return;
        };
        if !starts_blank(kept) && !kept.trim_ascii_start().starts_with(b"}") {
            self.pay_blank();
        }
        self.owes_blank = false;
        self.out.extend_from_slice(kept);
        self.at = end;
    }

    fn pay_blank(&mut self) {
        if std::mem::take(&mut self.owes_blank) && self.out.ends_with(b"\n") {
            self.out.extend_from_slice(self.newline);
        }
    }

    fn remove(&mut self, bytes: Range<usize>) {
        self.copy_to(bytes.start);
        self.owes_blank |= starts_blank(&self.text[bytes.clone()]);
        self.at = self.at.max(bytes.end);
    }

    /// The comments above a function describe code that its stub does not have.
    fn remove_comments(&mut self, function: &Piece) {
        if function.bytes != function.code {
            let head = function.code.start - indent(self.text, function.code.start).len();
            self.remove(function.bytes.start..head.max(function.bytes.start));
        }
    }

    fn stub_block(&mut self, block: &Piece, stub: &str) {
        self.copy_to(block.bytes.start);
        self.out.extend(format!(" {{ {stub} }}").bytes());
        self.at = block.bytes.end;
    }

    fn stub_statements(&mut self, piece: &Piece, stub: &str) {
        self.remove(piece.bytes.clone());
        self.pay_blank();
        let indent = indent(self.text, piece.code.start);
        let has_own_lines = piece.bytes != piece.code;
        let mut width = std::mem::take(&mut self.width);
        if has_own_lines && width == 0 {
            self.out.extend_from_slice(indent);
        }
        for label in &piece.labels {
            if width > 0 && width + label.len() > LABELS_WIDTH {
                self.out.pop();
                self.out.extend([self.newline, indent].concat());
                width = 0;
            }
            self.out.extend([&self.text[label.clone()], b" "].concat());
            width += label.len() + 1;
        }
        self.out.extend(stub.bytes());
        if stub.is_empty() {
            self.width = width;
        } else if has_own_lines {
            self.out.extend_from_slice(self.newline);
        }
    }
}

fn starts_blank(text: &[u8]) -> bool {
    text.iter().find(|byte| !matches!(byte, b' ' | b'\t' | b'\r')) == Some(&b'\n')
}

/// The spaces and tabs just before `offset`.
fn indent(text: &[u8], offset: usize) -> &[u8] {
    let width = text[..offset].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    &text[offset - width..offset]
}
