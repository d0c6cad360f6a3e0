//! The parts of a case that may change: the program's arguments, and the text that it reads.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use ferry_model::case::{Bytes, Case};

use crate::shell::{self, Command, Document, Script};
use crate::token::{Span, splice};

/// The largest file or stdin that is mutated, and the most that a mutation may grow one to.
pub const MAX_BYTES: usize = 64 << 10;

/// The largest file or stdin that is made by scaling one up. Such a case is only run and shrunk.
pub(crate) const MAX_SCALED_BYTES: usize = 2 << 20;

/// The names by which cases call the program under test.
#[derive(Debug, Clone)]
pub struct Names(Vec<String>);

/// What kind of text a part holds. Text is spliced mostly within one role.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Code,
    Data,
    /// A short argument.
    Value,
}

/// Where in a case some text lies.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Holder {
    Command,
    Stdin,
    File(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Form {
    /// All of its holder.
    Whole,
    /// A word of a shell command.
    Word,
    Document(Document),
}

/// A text that can be replaced by any other.
#[derive(Debug, Clone)]
pub(crate) struct Part {
    pub(crate) text: Vec<u8>,
    pub(crate) role: Role,
    pub(crate) holder: Holder,
    pub(crate) span: Span,
    pub(crate) form: Form,
}

/// One call of the program under test.
#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) holder: Holder,
    /// Where its name ends.
    pub(crate) start: usize,
    /// Those that the shell need not expand.
    pub(crate) arguments: Vec<Part>,
}

/// A case, taken apart.
#[derive(Debug, Default)]
pub(crate) struct Anatomy {
    pub(crate) parts: Vec<Part>,
    pub(crate) calls: Vec<Call>,
    /// Paths of files that a shell runs.
    scripts: BTreeSet<String>,
    /// Paths of files that the program may read.
    inputs: BTreeSet<String>,
}

impl Names {
    /// `paths` are the program's name and the path of its binary.
    pub fn new<'a>(paths: impl IntoIterator<Item = &'a str>) -> Self {
        Self(paths.into_iter().filter_map(|path| Some(path.rsplit('/').next()?.into())).collect())
    }

    /// Makes `case` carry the files that the program reads, and the shell scripts that name them,
    /// so that they can be mutated. `read` takes a path from the project's root.
    pub fn carry(&self, mut case: Case, read: impl Fn(&str) -> Option<Vec<u8>>) -> Case {
        loop {
            let Anatomy { scripts, inputs, .. } = self.dissect(&case);
            let carried = case.files.len();
            for path in scripts.into_iter().chain(inputs) {
                if !case.files.contains_key(&path)
                    && let Some(bytes) = read(&path).filter(|bytes| bytes.len() <= MAX_BYTES)
                {
                    case.files.insert(path, Bytes(bytes));
                }
            }
            if case.files.len() == carried {
                return case;
            }
        }
    }

    /// The paths of the scripts that a case runs, and of the files that it gives the program.
    pub(crate) fn named_files(&self, case: &Case) -> BTreeSet<String> {
        let Anatomy { scripts, inputs, .. } = self.dissect(case);
        scripts.into_iter().chain(inputs).collect()
    }

    pub(crate) fn dissect(&self, case: &Case) -> Anatomy {
        let mut anatomy = Anatomy::default();
        self.read_script(case, &Holder::Command, &mut anatomy);
        let files = case.files.keys().filter(|path| !anatomy.scripts.contains(*path));
        for holder in files.cloned().map(Holder::File).chain([Holder::Stdin]) {
            let text = holder.read(case);
            let is_main = matches!(&holder, Holder::File(path) if *path == case.file);
            let role = if is_main || is_code(text) { Role::Code } else { Role::Data };
            let (text, span) = (text.to_vec(), 0..text.len());
            anatomy.parts.push(Part { text, role, holder, span, form: Form::Whole });
        }
        anatomy.parts.retain(|part| part.text.len() <= MAX_SCALED_BYTES);
        anatomy
    }

    fn read_script(&self, case: &Case, holder: &Holder, anatomy: &mut Anatomy) {
        let text = holder.read(case);
        let Script { commands, documents } = Script::parse(text);
        let part = |text: &[u8], otherwise, span: &Span, form| {
            let role = if is_code(text) { Role::Code } else { otherwise };
            Part { text: text.to_vec(), role, holder: holder.clone(), span: span.clone(), form }
        };
        let paths = |words: &[shell::Word]| -> Vec<String> {
            words.iter().filter_map(|word| resolve(&case.cwd, word.value.as_ref()?)).collect()
        };
        for Command { words, reads } in &commands {
            let arguments = |role| {
                let literals = words[1..].iter().filter_map(|w| Some((w.value.as_ref()?, &w.span)));
                literals.map(move |(value, span)| part(value, role, span, Form::Word))
            };
            anatomy.inputs.extend(paths(reads));
            let name = &text[words[0].span.clone()];
            let mut script = None;
            match name {
                _ if self.matches(name) => {
                    anatomy.inputs.extend(paths(&words[1..]));
                    let arguments: Vec<_> = arguments(Role::Value).collect();
                    let names_file = |part: &Part| {
                        resolve(&case.cwd, &part.text).is_some_and(|p| case.files.contains_key(&p))
                    };
                    anatomy.parts.extend(arguments.iter().filter(|a| !names_file(a)).cloned());
                    let (holder, start) = (holder.clone(), words[0].span.end);
                    anatomy.calls.push(Call { holder, start, arguments });
                }
                b"echo" | b"printf" => anatomy.parts.extend(arguments(Role::Data)),
                b"cat" | b"cp" => anatomy.inputs.extend(paths(&words[1..])),
                b"sh" | b"bash" | b"dash" | b"." | b"source" => {
                    script = paths(&words[1..]).into_iter().find(|path| !is_option(path));
                }
                _ if name.ends_with(b".sh") => script = paths(&words[..1]).pop(),
                _ => {}
            }
            if let Some(path) = script.filter(|path| anatomy.scripts.insert(path.clone())) {
                self.read_script(case, &Holder::File(path), anatomy);
            }
        }
        for document in documents {
            let body = document.body.clone();
            anatomy.parts.push(part(
                &text[body.clone()],
                Role::Data,
                &body,
                Form::Document(document),
            ));
        }
    }

    /// Whether a command's first word is the program, by a path or as a variable such as `$AWK`.
    pub(crate) fn matches(&self, word: &[u8]) -> bool {
        let word = word.trim_with(|c| "\"'${}".contains(c));
        let base = word.rsplit_str("/").next().unwrap_or(word);
        self.0.iter().any(|name| base.eq_ignore_ascii_case(name.as_bytes()))
    }
}

impl Holder {
    pub(crate) fn read<'a>(&self, case: &'a Case) -> &'a [u8] {
        match self {
            Self::Command => case.command.as_bytes(),
            Self::Stdin => &case.stdin.0,
            Self::File(path) => case.files.get(path).map_or(&[], |bytes| &bytes.0),
        }
    }

    /// `case` with `new` in place of `span`; `None` if that is too long, or a command that is not UTF-8.
    pub(crate) fn splice(&self, case: &Case, span: Span, new: &[u8]) -> Option<Case> {
        let old = self.read(case);
        let text = splice(old, span, new);
        if text.len() <= MAX_BYTES.max(old.len()) { self.put(case, text) } else { None }
    }

    /// `case` with `text` as all of this holder; `None` for a command that is not UTF-8.
    pub(crate) fn put(&self, case: &Case, text: Vec<u8>) -> Option<Case> {
        let mut case = case.clone();
        match self {
            Self::Command => case.command = String::from_utf8(text).ok()?,
            Self::Stdin => case.stdin = Bytes(text),
            Self::File(path) => _ = case.files.insert(path.clone(), Bytes(text)),
        }
        Some(case)
    }
}

impl Part {
    /// `case` with `text` in place of this part, if it can go there as mere text.
    pub(crate) fn replace(&self, case: &Case, text: &[u8]) -> Option<Case> {
        match &self.form {
            Form::Word => self.holder.splice(case, self.span.clone(), &shell::quote(text)),
            Form::Document(document) if !document.can_hold(text) => None,
            _ => self.holder.splice(case, self.span.clone(), text),
        }
    }

    /// `case` without this argument.
    pub(crate) fn remove(&self, case: &Case) -> Option<Case> {
        let spaced = self.holder.read(case)[..self.span.start].ends_with(b" ");
        self.holder.splice(case, self.span.start - usize::from(spaced)..self.span.end, b"")
    }
}

/// How many bytes of input a case has.
pub fn size(case: &Case) -> usize {
    let files: usize = case.files.values().map(|bytes| bytes.0.len()).sum();
    case.command.len() + case.stdin.0.len() + files
}

fn is_option(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with('-'))
}

fn is_code(text: &[u8]) -> bool {
    let brackets = text.iter().filter(|byte| b"({".contains(byte)).count();
    text.contains(&b' ') && brackets * 3 > text.lines().count()
}

/// The path from the project's root of a file that is named from `cwd`, unless it lies outside.
pub(crate) fn resolve(cwd: &str, name: &[u8]) -> Option<String> {
    let name = name.to_str().ok().filter(|name| !name.is_empty() && !name.starts_with('/'))?;
    let mut path = Vec::new();
    for component in cwd.split('/').chain(name.split('/')) {
        match component {
            "" | "." => {}
            ".." => _ = path.pop()?,
            _ => path.push(component),
        }
    }
    Some(path.join("/"))
}
