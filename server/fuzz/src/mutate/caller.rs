//! Changes to what a caller controls beyond arguments and text: variables, the umask, a terminal,
//! how stdin arrives, and what kind of thing a name stands for.

use bstr::ByteSlice;
use ferry_model::case::{Bytes, Case};

use super::{Dice, Way};
use crate::part::{Part, Role, resolve};

/// None takes a bit from the owner, or coverage and sanitizers could not write what they see.
const UMASKS: [u32; 6] = [0, 0o002, 0o007, 0o027, 0o066, 0o077];
const MODES: [u32; 7] = [0, 0, 0o400, 0o444, 0o600, 0o755, 0o777];

/// The epoch, a leap day, and the first second past 32 bits.
const TIMES: [i64; 3] = [0, 951_782_400, 1 << 31];

const ODD_NAMES: [&str; 5] = ["a b", "-n", "é", ".hidden", "a'b"];
const ZONES: [&str; 4] = ["EST5EDT", "UTC-14", "Asia/Kolkata", "nowhere"];
const LOCALES: [&str; 3] = ["C.UTF-8", "POSIX", "xx_XX"];

impl Dice<'_> {
    pub(super) fn change_caller(&mut self, case: &Case) -> Option<Case> {
        let dictionary = &self.mutator.dictionary;
        let if_used = |is_used: bool| if is_used { 10 } else { 1 };
        let ways: &[Way<Self, Case, Case>] = &[
            (if dictionary.variables.is_empty() { 0 } else { 30 }, Self::change_variable),
            (if_used(dictionary.makes_files), Self::change_umask),
            (if_used(dictionary.asks_for_terminal), Self::use_terminal),
            (6, Self::pause),
            (1, Self::share_pipe),
            (if self.mutator.book.signals.is_empty() { 0 } else { 3 }, Self::signal),
            (16, Self::name_odd_file),
            (4, Self::change_file_status),
        ];
        self.one_of(ways, case)
    }

    fn change_variable(&mut self, case: &Case) -> Option<Case> {
        let name = self.pick(&self.mutator.dictionary.variables)?;
        let mut case = case.clone();
        let value = match (self.rng.u32(..10), name.as_str()) {
            (0, _) => {
                case.env.remove(name);
                case.caller.unset.insert(name.clone());
                return Some(case);
            }
            (1..4, _) => Vec::new(),
            (_, "TZ") => self.pick(&ZONES)?.as_bytes().to_vec(),
            (_, "LC_ALL") => self.pick(&LOCALES)?.as_bytes().to_vec(),
            (4..6, _) => b"1".to_vec(),
            (6, _) => self.numeral(),
            (7, _) => self.pick(&self.mutator.book.arguments)?.clone(),
            _ => self.snippet(),
        };
        case.caller.unset.remove(name);
        case.env.insert(name.clone(), value.replace("\0", "").to_str_lossy().into_owned());
        // A variable often changes only how the arguments are read.
        if self.percent(50) {
            return self.change_arguments(&case, &self.mutator.names.dissect(&case));
        }
        Some(case)
    }

    fn change_umask(&mut self, case: &Case) -> Option<Case> {
        let mut case = case.clone();
        case.caller.umask = Some(*self.pick(&UMASKS)?);
        Some(case)
    }

    fn use_terminal(&mut self, case: &Case) -> Option<Case> {
        let mut case = case.clone();
        case.caller.terminal = !case.caller.terminal;
        Some(case)
    }

    fn pause(&mut self, case: &Case) -> Option<Case> {
        let length = case.stdin.0.len();
        let mut case = case.clone();
        for _ in 0..self.rng.usize(1..4) {
            case.caller.pauses.insert(self.rng.choice(1..length.max(1))?);
        }
        Some(case)
    }

    fn share_pipe(&mut self, case: &Case) -> Option<Case> {
        let mut case = case.clone();
        case.caller.one_pipe = true;
        Some(case)
    }

    /// Only signals that a given case sends, since safe Rust cannot catch one without a crate.
    fn signal(&mut self, case: &Case) -> Option<Case> {
        let mut case = case.clone();
        case.caller.signals = vec![*self.pick(&self.mutator.book.signals)?];
        Some(case)
    }

    /// Gives the program the name of something missing, empty, unreadable or linked, or of a folder.
    fn name_odd_file(&mut self, case: &Case) -> Option<Case> {
        let anatomy = self.mutator.names.dissect(case);
        let call = self.pick(&anatomy.calls)?;
        let named = self.rng.choice(files_among(case, &call.arguments));
        let contents = match &named {
            Some((_, path)) => case.files[path].clone(),
            None => Bytes(self.donation(Role::Data).unwrap_or_default()),
        };
        let way = self.rng.u32(..11);
        let name = match way {
            0 | 1 => "absent",
            2 => "folder",
            3 => "empty",
            4 => "unreadable",
            5 => "link",
            6 => "dangling",
            7 => "loop",
            8 => "dated",
            _ => self.pick(&ODD_NAMES)?,
        };
        let mut changed = match &named {
            Some((argument, _)) if self.percent(50) => argument.replace(case, name.as_bytes())?,
            _ => self.add_operand(case, call, name.as_bytes())?,
        };
        let path = resolve(&case.cwd, name.as_bytes())?;
        let caller = &mut changed.caller;
        match name {
            "absent" => {}
            "folder" => _ = caller.folders.insert(path),
            "empty" => _ = changed.files.insert(path, Bytes::default()),
            "dangling" => _ = caller.links.insert(path, "absent".to_owned()),
            "loop" => _ = caller.links.insert(path, name.to_owned()),
            "link" => {
                changed.files.insert(format!("{path}ed"), contents);
                caller.links.insert(path, "linked".to_owned());
            }
            _ => {
                if name == "unreadable" {
                    caller.modes.insert(path.clone(), 0);
                } else if name == "dated" {
                    caller.times.insert(path.clone(), *self.pick(&TIMES)?);
                }
                changed.files.insert(path, contents);
            }
        }
        Some(changed)
    }

    /// Changes the mode or the date of a file that the program is given.
    fn change_file_status(&mut self, case: &Case) -> Option<Case> {
        let call = self.rng.choice(self.mutator.names.dissect(case).calls)?;
        let (_, path) = self.rng.choice(files_among(case, &call.arguments))?;
        let mut case = case.clone();
        if self.percent(60) {
            case.caller.modes.insert(path, *self.pick(&MODES)?);
        } else {
            case.caller.times.insert(path, *self.pick(&TIMES)?);
        }
        Some(case)
    }
}

/// The arguments that name a file which the case carries, each with its path.
fn files_among<'a>(case: &Case, arguments: &'a [Part]) -> Vec<(&'a Part, String)> {
    let named = arguments.iter().filter_map(|it| Some((it, resolve(&case.cwd, &it.text)?)));
    named.filter(|(_, path)| case.files.contains_key(path)).collect()
}
