//! What the cases show of the program's language and options.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use bstr::ByteSlice;
use ferry_model::caller::Signal;

use crate::dictionary::{Dictionary, distinct};
use crate::part::{Anatomy, Call, Role};
use crate::token::{Kind, Tokens};

/// How much of one text is learnt from.
const MAX_TEXT: usize = 4 << 10;

/// The longest operand or statement that is worth repeating elsewhere.
const MAX_OPERAND: usize = 60;

/// A token as a neighbour sees it: its kind, and its text unless it is a name or a literal.
pub(super) type Context<'a> = (Kind, &'a [u8]);

/// Each list is sorted and holds no duplicates, so that what is rare is drawn as often as the rest.
#[derive(Debug, Default)]
pub(super) struct Phrasebook {
    /// What stands before and after literals, and so around any value.
    before_value: BTreeSet<(Kind, Vec<u8>)>,
    after_value: BTreeSet<(Kind, Vec<u8>)>,
    /// Values that are not literals, by their first token.
    pub(super) operands: Vec<Vec<Vec<u8>>>,
    /// Those that need no variable and can stand anywhere: the shortest for each first token.
    pub(super) constants: Vec<Vec<u8>>,
    /// Tokens that stand between two values.
    pub(super) operators: Vec<Vec<u8>>,
    /// Tokens that stand before one value, such as `-` and `not`.
    pub(super) prefixes: Vec<Vec<u8>>,
    /// The arguments of calls and the subscripts, by their opening bracket.
    pub(super) suffixes: Vec<Vec<Vec<u8>>>,
    /// Short statements, by their first token.
    pub(super) statements: Vec<Vec<Vec<u8>>>,
    /// Starts of statements that lead to their own keyword again, as `if x {} else` does.
    pub(super) links: Vec<Vec<u8>>,
    /// The strings and numbers of the scripts.
    pub(super) literals: Vec<Vec<u8>>,
    /// The signals that cases send.
    pub(super) signals: Vec<Signal>,
    /// Keywords that no case uses.
    pub(super) unused: Vec<Vec<u8>>,
    /// Options, each with the values that it was given.
    pub(super) options: Vec<(Vec<u8>, Vec<Vec<u8>>)>,
    /// Arguments that are not options.
    pub(super) arguments: Vec<Vec<u8>>,
    seen_options: usize,
}

impl Phrasebook {
    pub(super) fn new(dictionary: &Dictionary, seeds: impl Iterator<Item = Anatomy>) -> Self {
        let (mut book, mut texts, mut options) = (Self::default(), Vec::new(), BTreeMap::new());
        for Anatomy { parts, calls, .. } in seeds {
            texts.extend(parts.into_iter().filter(|p| p.role == Role::Code).map(|p| p.text));
            for call in calls {
                book.learn_arguments(&call, dictionary, &mut options);
            }
        }
        book.seen_options = options.len();
        for (option, takes_value) in &dictionary.options {
            let values = options.entry(option.clone()).or_default();
            if *takes_value && values.is_empty() {
                values.push(b"1".to_vec());
            }
        }
        book.options = options.into_iter().collect();
        book.options.iter_mut().for_each(|(_, values)| distinct(values));
        distinct(&mut book.arguments);
        distinct(&mut texts);
        let texts = texts.iter().map(|text| Tokens::new(&text[..text.len().min(MAX_TEXT)]));
        book.learn_code(&texts.collect::<Vec<_>>(), dictionary);
        book
    }

    /// Whether the cases differ in their options, and not only in their files.
    pub(super) fn options_vary(&self) -> bool {
        self.seen_options > 3
    }

    /// The runs of tokens that are values, where any other value could stand.
    pub(super) fn values(&self, tokens: &Tokens<'_>, dictionary: &Dictionary) -> Vec<Range<usize>> {
        let seen = |set: &BTreeSet<(Kind, Vec<u8>)>, index| {
            let (kind, text) = context(tokens, index, dictionary);
            set.contains(&(kind, text.to_vec()))
        };
        let run = |start| {
            let end = tokens.operand(start)?;
            // A keyword's block belongs to its value if the expression goes on, as after `fn() {}`.
            let has_body = tokens.bytes(end) == b"{"
                && dictionary.is_keyword(tokens.bytes(start))
                && matches!(tokens.bytes(tokens.after(end)), b";" | b"," | b")" | b"]");
            Some(start..if has_body { tokens.after(end) } else { end })
        };
        let runs = (0..tokens.list.len()).filter_map(run);
        runs.filter(|run| {
            let before = run.start.wrapping_sub(1);
            let is_call = tokens.kind(run.start) == Some(Kind::Open)
                && matches!(tokens.kind(before), Some(Kind::Word | Kind::Close))
                && tokens.list[before].span.end == tokens.list[run.start].span.start;
            let is_statement = tokens.kind(before).is_none_or(|kind| kind == Kind::End);
            !is_call
                && !is_statement
                && seen(&self.before_value, before)
                && seen(&self.after_value, run.end)
        })
        .collect()
    }

    fn learn_code(&mut self, texts: &[Tokens<'_>], dictionary: &Dictionary) {
        let mut unused: BTreeSet<&[u8]> = dictionary.keywords.iter().map(Vec::as_slice).collect();
        for tokens in texts {
            let owned = |index| {
                let (kind, text) = context(tokens, index, dictionary);
                (kind, text.to_vec())
            };
            for literal in tokens.of_kind(Kind::Number).chain(tokens.of_kind(Kind::Quoted)) {
                self.before_value.insert(owned(literal.wrapping_sub(1)));
                self.after_value.insert(owned(literal + 1));
                self.literals.push(tokens.bytes(literal).to_vec());
            }
            tokens.of_kind(Kind::Word).for_each(|word| _ = unused.remove(tokens.bytes(word)));
        }
        self.unused = unused.into_iter().map(<[u8]>::to_vec).collect();
        let mut operands = BTreeMap::<_, BTreeSet<_>>::new();
        let mut constants = BTreeMap::<_, Vec<_>>::new();
        let mut suffixes = BTreeMap::<_, BTreeSet<_>>::new();
        let mut statements = BTreeMap::<_, BTreeSet<_>>::new();
        for tokens in texts {
            for run in tokens.statements() {
                let first = context(tokens, run.start, dictionary);
                if let Some(link) = tokens.period(run.start).filter(|_| !first.1.is_empty()) {
                    self.links.push(tokens.slice(&link).to_vec());
                }
                if first.0 == Kind::Word && tokens.slice(&run).len() <= MAX_OPERAND {
                    statements.entry(first).or_default().insert(tokens.slice(&run).to_vec());
                }
            }
            let values = self.values(tokens, dictionary);
            let starts: BTreeSet<_> = values.iter().map(|run| run.start).collect();
            for run in &values {
                let (first, text) = (context(tokens, run.start, dictionary), tokens.slice(run));
                if !first.1.is_empty() && text.len() <= MAX_OPERAND {
                    operands.entry(first).or_default().insert(text.to_vec());
                }
                if !first.1.is_empty() && is_constant(tokens, run, dictionary) {
                    constants.entry(first).or_default().push(text);
                }
                if first == (Kind::Word, b"") && run.len() > 1 && text.len() <= MAX_OPERAND {
                    let suffix = tokens.slice(&(run.start + 1..tokens.after(run.start + 1)));
                    suffixes.entry(suffix[0]).or_default().insert(suffix.to_vec());
                }
                self.prefixes.extend(prefix(tokens, run, dictionary).map(<[u8]>::to_vec));
                let (kind, next) = context(tokens, run.end, dictionary);
                let is_infix =
                    matches!(kind, Kind::Sign | Kind::Word) && !matches!(next, b"" | b",");
                if is_infix && starts.contains(&(run.end + 1)) {
                    self.operators.push(next.to_vec());
                }
            }
        }
        self.operands = operands.into_values().map(Vec::from_iter).collect();
        let shortest =
            |texts: Vec<&[u8]>| Some(texts.into_iter().min_by_key(|it| it.len())?.to_vec());
        self.constants = constants.into_values().filter_map(shortest).collect();
        self.suffixes = suffixes.into_values().map(Vec::from_iter).collect();
        distinct(&mut self.operators);
        self.statements = statements.into_values().map(Vec::from_iter).collect();
        distinct(&mut self.links);
        distinct(&mut self.prefixes);
        distinct(&mut self.literals);
    }

    fn learn_arguments(
        &mut self,
        call: &Call,
        dictionary: &Dictionary,
        options: &mut BTreeMap<Vec<u8>, Vec<Vec<u8>>>,
    ) {
        let takes_value = |option: &[u8]| dictionary.options.contains(&(option.to_vec(), true));
        let mut words = call.arguments.iter().map(|argument| argument.text.as_slice()).peekable();
        // Where the source does not tell, a word after an option is its value unless it is a path.
        let is_value = |next: &&[u8]| !next.starts_with(b"-") && !next.contains(&b'/');
        let is_told = dictionary.options.iter().any(|(_, takes_value)| *takes_value);
        while let Some(word) = words.next() {
            let (option, value) = match word {
                [b'-', b'-', ..] if let Some((name, value)) = word.split_once_str("=") => {
                    (name, Some(value))
                }
                [b'-', _, ..] if takes_value(word) => (word, words.next()),
                [b'-', _] | [b'-', b'-', _, ..] if !is_told => (word, words.next_if(is_value)),
                [b'-', _] | [b'-', b'-', ..] => (word, None),
                [b'-', _, value @ ..] if takes_value(&word[..2]) => (&word[..2], Some(value)),
                [b'-', _, ..] => (word, None),
                _ => {
                    self.arguments.push(word.to_vec());
                    continue;
                }
            };
            options.entry(option.to_vec()).or_default().extend(value.map(<[u8]>::to_vec));
        }
    }
}

/// The sign or keyword before a value, if what comes before that shows that it has no left side.
fn prefix<'a>(
    tokens: &Tokens<'a>,
    run: &Range<usize>,
    dictionary: &Dictionary,
) -> Option<&'a [u8]> {
    let (kind, text) = context(tokens, run.start.checked_sub(1)?, dictionary);
    let has_no_left_side = match context(tokens, run.start.checked_sub(2)?, dictionary) {
        (Kind::Sign, _) | (Kind::Open, b"(" | b"[") => true,
        (Kind::Word, keyword) => {
            !keyword.is_empty() && tokens.kind(run.start.wrapping_sub(3)) == Some(Kind::End)
        }
        _ => false,
    };
    let is_operator = matches!(kind, Kind::Sign | Kind::Word) && !matches!(text, b"" | b",");
    (is_operator && has_no_left_side).then_some(text)
}

/// Whether a value holds no name, and lies inside an expression, where no statement can.
fn is_constant(tokens: &Tokens<'_>, run: &Range<usize>, dictionary: &Dictionary) -> bool {
    let before = context(tokens, run.start.wrapping_sub(1), dictionary);
    let after = context(tokens, run.end, dictionary);
    matches!(before, (Kind::Sign, _) | (Kind::Open, b"(" | b"["))
        && matches!(after.0, Kind::Sign | Kind::Close | Kind::End)
        && run.clone().all(|index| context(tokens, index, dictionary) != (Kind::Word, b""))
}

/// Either end of the text counts as the end of a line.
pub(super) fn context<'a>(
    tokens: &Tokens<'a>,
    index: usize,
    dictionary: &Dictionary,
) -> Context<'a> {
    match (tokens.kind(index), tokens.bytes(index)) {
        (None, _) => (Kind::End, b"\n"),
        (Some(Kind::Word), word) if !dictionary.is_keyword(word) => (Kind::Word, b""),
        (Some(kind @ (Kind::Number | Kind::Quoted)), _) => (kind, b""),
        (Some(kind), text) => (kind, text),
    }
}
