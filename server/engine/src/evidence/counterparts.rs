//! Finding the C that each Rust function ports.
//!
//! An alias settles it. Otherwise two functions are alike as far as the same cases run them, as
//! often, and as far as they have the same name, words and neighbours. The most alike are paired
//! first.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ferry_syntax::words_of;
use fixedbitset::FixedBitSet;

use super::functions::{Function, Side};

/// How alike two functions must be to be paired.
const ALIKE: f64 = 0.45;
/// How alike a function must be to one that has a counterpart already, to be its second.
const VERY_ALIKE: f64 = 0.7;
/// How many cases' call counts are compared.
const SAMPLE: usize = 200;

/// A Rust function and a C function that it ports, by their indices.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Link {
    pub rust: usize,
    pub c: usize,
    /// One of the two is only a part of the other.
    pub is_part: bool,
}

#[derive(Clone, Copy)]
struct Candidate {
    rust: usize,
    c: usize,
    likeness: f64,
}

/// Links the functions of the two sides, the surest links first. The `ignored` cases went wrong, so
/// they count only for two functions that they both run.
pub(super) fn link(rust: &Side, c: &Side, ignored: &FixedBitSet) -> Vec<Link> {
    let declared = declared(rust, c);
    let mut candidates = candidates(rust, c, ignored);

    let first_guess = pair(declared.clone(), &mut candidates);
    for candidate in &mut candidates {
        let (own, other) = (&rust.functions[candidate.rust], &c.functions[candidate.c]);
        let callers = share_linked(&own.callers, &other.callers, &first_guess);
        let callees = share_linked(&own.callees, &other.callees, &first_guess);
        candidate.likeness += 0.1 * (callers + callees);
    }
    let mut links = pair(declared, &mut candidates);
    link_parts(rust, c, &mut links);
    links
}

/// What the C function that the Rust function `name` ports may be called, the likelier first:
/// `Lexer::next` may be `lexer_next`, or else `next`.
pub(crate) fn name_guesses(name: &str) -> impl Iterator<Item = String> {
    let method = name.rsplit_once("::").map(|(_, method)| method);
    [name].into_iter().chain(method).map(one_spelling)
}

/// One spelling for `wrenNewList`, `wren_new_list` and `Wren::new_list`.
pub(crate) fn one_spelling(name: &str) -> String {
    words_of(&name.replace("r#", "")).concat()
}

fn declared(rust: &Side, c: &Side) -> Vec<Link> {
    let mut links = Vec::new();
    for (index, function) in rust.functions.iter().enumerate() {
        for alias in &function.aliases {
            let namesakes = c.functions.iter().enumerate().filter(|it| it.1.located.name == *alias);
            let nearest = namesakes.min_by_key(|(_, other)| {
                !in_like_files(&other.located.file, &function.located.file)
            });
            links.extend(nearest.map(|(c, _)| Link { rust: index, c, is_part: false }));
        }
    }
    links
}

/// Every pair that could be alike enough.
fn candidates(rust: &Side, c: &Side, ignored: &FixedBitSet) -> Vec<Candidate> {
    let rarity = rarity(rust.functions.iter().chain(&c.functions));
    let profiles = |side: &'_ Side| -> Vec<Profile> {
        side.functions.iter().map(|it| Profile::new(it, &rarity)).collect()
    };
    let (rust_profiles, c_profiles) = (profiles(rust), profiles(c));
    let mut candidates = Vec::new();
    for (rust_index, (own, own_profile)) in rust.functions.iter().zip(&rust_profiles).enumerate() {
        for (c_index, (other, profile)) in c.functions.iter().zip(&c_profiles).enumerate() {
            let cases = same_cases(own, other, ignored);
            let name = own_profile.same_name(profile);
            // A port may run ahead of its level, but only the name can show that.
            if cases < 0.3 && name < 0.5 || other.is_later && name < 1.0 {
                continue;
            }
            let calls = cases * same_calls(own, other).unwrap_or(cases / 2.0);
            let words = own_profile.same_words(profile);
            let file = f64::from(in_like_files(&other.located.file, &own.located.file));
            // Counts that are the same in every case agree by chance too often to say much.
            let calls = if own_profile.calls_vary { 1.4 * calls } else { 0.8 * calls };
            let likeness = 0.15 * cases + 0.25 * calls + 0.3 * name + 0.35 * words + 0.05 * file;
            candidates.push(Candidate { rust: rust_index, c: c_index, likeness });
        }
    }
    candidates
}

/// Adds to `links` the most alike pairs, one by one.
fn pair(mut links: Vec<Link>, candidates: &mut [Candidate]) -> Vec<Link> {
    candidates.sort_by(|a, b| b.likeness.total_cmp(&a.likeness));
    let mut taken_rust: BTreeSet<usize> = links.iter().map(|link| link.rust).collect();
    let mut taken_c: BTreeSet<usize> = links.iter().map(|link| link.c).collect();
    for (least, may_share) in [(ALIKE, false), (VERY_ALIKE, true)] {
        for &Candidate { rust, c, .. } in candidates.iter().take_while(|it| it.likeness >= least) {
            let is_free = [!taken_rust.contains(&rust), !taken_c.contains(&c)];
            if is_free == [true, true] || may_share && is_free.contains(&true) {
                links.push(Link { rust, c, is_part: false });
                taken_rust.insert(rust);
                taken_c.insert(c);
            }
        }
    }
    links
}

/// A port moves code into helpers and out of them. A function that is left over, and has only one
/// caller, is part of what that caller is linked to.
fn link_parts(rust: &Side, c: &Side, links: &mut Vec<Link>) {
    let whole = links.clone();
    for (index, function) in rust.functions.iter().enumerate() {
        if !whole.iter().any(|link| link.rust == index)
            && let [caller] = function.callers[..]
            && let Some(link) = whole.iter().find(|link| link.rust == caller)
        {
            links.push(Link { rust: index, c: link.c, is_part: true });
        }
    }
    for (index, function) in c.functions.iter().enumerate() {
        if !function.is_later
            && !whole.iter().any(|link| link.c == index)
            && let [caller] = function.callers[..]
            && let Some(link) = whole.iter().find(|link| link.c == caller)
            && is_inlined(function, &rust.functions[link.rust])
        {
            links.push(Link { rust: link.rust, c: index, is_part: true });
        }
    }
}

/// Whether the Rust has all the messages of the C, and a third of its terms. A function that the
/// port forgot has one caller too.
fn is_inlined(c: &Function, rust: &Function) -> bool {
    let wanted = terms(c);
    c.vocabulary.words.is_subset(&rust.vocabulary.words)
        && 3 * wanted.intersection(&terms(rust)).count() >= wanted.len()
}

/// What a function is compared by.
struct Profile {
    calls_vary: bool,
    spellings: Vec<String>,
    name: BTreeSet<String>,
    /// The words of its file's name, which C puts before the names of its functions.
    module: BTreeSet<String>,
    /// Its terms, each weighted by how rare it is. The squares of the weights add up to 1.
    terms: BTreeMap<String, f64>,
}

impl Profile {
    fn new(function: &Function, rarity: &BTreeMap<String, f64>) -> Self {
        let weighted = terms(function).into_iter().map(|term| (rarity[&term], term));
        let weighted: Vec<_> = weighted.collect();
        let length = weighted.iter().map(|(weight, _)| weight * weight).sum::<f64>().sqrt();
        let stems = |name: &str| words_of(name).iter().map(|word| stem(word)).collect();
        let path = Path::new(&function.located.file).with_extension("");
        Self {
            calls_vary: 2 * function.cases.count_ones(..) < function.calls.len()
                || function.calls.iter().any(|calls| *calls > 1),
            module: stems(&path.to_string_lossy()),
            spellings: name_guesses(&function.located.name).collect(),
            name: stems(&function.located.name),
            terms: weighted.into_iter().map(|(weight, term)| (term, weight / length)).collect(),
        }
    }

    fn same_name(&self, other: &Self) -> f64 {
        if self.spellings.iter().any(|it| other.spellings.contains(it)) {
            return 1.0;
        }
        let shared = self.name.intersection(&other.name).count();
        let is_lost =
            |word: &&String| !self.module.contains(*word) && !other.module.contains(*word);
        let lost = self.name.symmetric_difference(&other.name).filter(is_lost).count();
        1.8 * shared as f64 / (2 * shared + lost).max(1) as f64
    }

    fn same_words(&self, other: &Self) -> f64 {
        self.terms.iter().filter_map(|(term, weight)| Some(weight * other.terms.get(term)?)).sum()
    }
}

/// The share of the cases that run both functions, among those that run either. Two that no case
/// runs are neither alike nor unlike in this.
fn same_cases(own: &Function, other: &Function, ignored: &FixedBitSet) -> f64 {
    let runs_one = |case: &usize| own.cases.contains(*case) != other.cases.contains(*case);
    match own.cases.union_count(&other.cases) - ignored.ones().filter(runs_one).count() {
        0 => 0.5,
        either => own.cases.intersection_count(&other.cases) as f64 / either as f64,
    }
}

/// The share of the cases that run both functions which call them equally often, where a near miss
/// counts for up to a half. `None` if that is not known.
fn same_calls(own: &Function, other: &Function) -> Option<f64> {
    let step = own.cases.intersection_count(&other.cases).div_ceil(SAMPLE).max(1);
    let mut shares = Vec::new();
    for case in own.cases.intersection(&other.cases).step_by(step) {
        let (a, b) = (*own.calls.get(case)?, *other.calls.get(case)?);
        shares.push(if a == b { 1.0 } else { 0.5 * a.min(b) as f64 / a.max(b) as f64 });
    }
    (!shares.is_empty()).then(|| shares.iter().sum::<f64>() / shares.len() as f64)
}

/// How far the functions in `rust` are linked to those in `c`.
fn share_linked(rust: &[usize], c: &[usize], links: &[Link]) -> f64 {
    let linked = links.iter().filter(|link| rust.contains(&link.rust) && c.contains(&link.c));
    (2.0 * linked.count() as f64 / (rust.len() + c.len()).max(1) as f64).min(1.0)
}

/// The words of a function's identifiers and strings, and its numbers.
fn terms(function: &Function) -> BTreeSet<String> {
    let vocabulary = &function.vocabulary;
    let words = vocabulary.names.iter().chain(&vocabulary.words).flat_map(|name| words_of(name));
    let in_strings = vocabulary.words.iter().map(|word| format!("\"{word}"));
    let codes = vocabulary.characters.iter().map(|character| u64::from(*character));
    let numbers = vocabulary.numbers.iter().copied().chain(codes).map(|it| it.to_string());
    words.map(|word| stem(&word)).chain(in_strings).chain(numbers).collect()
}

/// One form for `args` and `arguments`, or for `expr` and `expression`.
fn stem(word: &str) -> String {
    let singular = word.strip_suffix('s').filter(|it| it.len() > 2).unwrap_or(word);
    singular.chars().take(4).collect()
}

/// How much each term says about a function that has it.
fn rarity<'a>(functions: impl Iterator<Item = &'a Function>) -> BTreeMap<String, f64> {
    let mut counts = BTreeMap::<String, f64>::new();
    let mut total = 1.0;
    for function in functions {
        total += 1.0;
        terms(function).into_iter().for_each(|term| *counts.entry(term).or_default() += 1.0);
    }
    counts.into_iter().map(|(term, count)| (term, (total / count).ln())).collect()
}

/// Whether the file `rust`, or a folder of it, is named after the file `c`.
pub(crate) fn in_like_files(c: &str, rust: &str) -> bool {
    Path::new(rust).with_extension("").iter().any(|part| Some(part) == Path::new(c).file_stem())
}
