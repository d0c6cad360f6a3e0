//! A property test: whatever a person does in whatever order, "done" is true and no edit is lost.
//!
//! `FERRY_SEEDS=200` plays that many games, and `FERRY_SEED=17` plays one again. A seed fixes the
//! acts, though not the exact moment at which a kill lands.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{BufRead, BufReader};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::project::{MAIN, Project, Running, items, plan, port, text, wait_until};

const DEFAULT_SEEDS: u64 = 3;

/// The translator's edit. It restores what a dropped hunk took and keeps a person's comments, as a
/// good agent does. It leaves a note with a unique marker, and then lists the marker in its home.
const TRANSLATE: &str = r#"
    mkdir -p src
    [ -f Cargo.toml ] || printf '[package]\nname = "words"\nedition = "2024"\n' >Cargo.toml
    { grep '^// person-' src/main.rs | awk '!seen[$0]++'; cat port.txt; } >main.txt
    mv main.txt src/main.rs; rm port.txt
    marker=agent-$(date +%s%N)
    echo $marker >$marker.note && echo $marker >>"$HOME/markers""#;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Act {
    Run,
    RunWithAnAgentThatGivesUp,
    KillAtSomePoint,
    KillInATask,
    Accept,
    AcceptHunk,
    RejectHunk,
    DropHunk,
    Answer,
    Undo,
    Rollback,
    Gc,
    EditC,
    EditCases,
    ReorderPlan,
    CommentRust,
    AddNoteToRust,
    BreakRust,
    MoveFolder,
}

/// The acts of one game. They are drawn without replacement, so a short game still has most kinds.
const DECK: [Act; 24] = [
    Act::Run,
    Act::Run,
    Act::RunWithAnAgentThatGivesUp,
    Act::KillAtSomePoint,
    Act::KillInATask,
    Act::Accept,
    Act::Accept,
    Act::Accept,
    Act::AcceptHunk,
    Act::RejectHunk,
    Act::DropHunk,
    Act::Answer,
    Act::Undo,
    Act::Undo,
    Act::Undo,
    Act::Rollback,
    Act::Gc,
    Act::EditC,
    Act::EditCases,
    Act::ReorderPlan,
    Act::CommentRust,
    Act::AddNoteToRust,
    Act::BreakRust,
    Act::MoveFolder,
];

/// The acts that can make a finished migration wrong. Each game plays one of them on it.
const SPOILERS: [Act; 3] = [Act::EditC, Act::EditCases, Act::BreakRust];

/// How the translator ends its tasks.
#[derive(Clone, Copy)]
enum Translator {
    Succeeds,
    GivesUp,
    Hangs,
}

struct Game {
    project: Project,
    seed: u64,
    draws: u64,
    /// Each act, with the commands that it ran.
    transcript: Vec<String>,
    /// What `ferry status` said after the last act.
    status: Value,
    order: [usize; 3],
    /// Whether the C prints a unit after a count.
    has_unit: bool,
    persons_markers: Vec<String>,
    agents_markers: BTreeSet<String>,
}

#[test]
fn no_everyday_act_makes_done_untrue_or_loses_an_edit() {
    let number = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let seeds = match number("FERRY_SEED") {
        Some(seed) => seed..seed + 1,
        None => 0..number("FERRY_SEEDS").unwrap_or(DEFAULT_SEEDS),
    };
    for seed in seeds {
        let mut game = Game::new(seed);
        let outcome = catch_unwind(AssertUnwindSafe(|| game.play()));
        assert!(
            outcome.is_ok(),
            "FERRY_SEED={seed} failed after:\n{}\n\n{}",
            game.transcript.join("\n"),
            game.project.run_in(&game.project.root, &["log"]).stdout
        );
    }
}

impl Game {
    fn new(seed: u64) -> Self {
        let project = Project::scripted(&[]);
        project.append("ferry.toml", "[roles]\ntranslator = 'fake'\n");
        Self {
            project,
            seed,
            draws: 0,
            transcript: Vec::new(),
            status: Value::Null,
            order: [0, 1, 2],
            has_unit: false,
            persons_markers: Vec::new(),
            agents_markers: BTreeSet::new(),
        }
    }

    fn play(&mut self) {
        let mut deck = DECK.to_vec();
        self.act(Act::Run);
        self.play_from(&mut deck, DECK.len() / 2);
        self.finish();

        self.act(SPOILERS[self.seed as usize % SPOILERS.len()]);
        self.play_from(&mut deck, DECK.len());
        self.finish();
        assert!(self.agents_markers.len() >= 3, "the agent's edits went unnoticed");
    }

    fn play_from(&mut self, deck: &mut Vec<Act>, most: usize) {
        for _ in 0..most {
            let playable: Vec<_> = (0..deck.len()).filter(|it| self.can(deck[*it])).collect();
            if playable.is_empty() {
                return;
            }
            let drawn = self.choose(&playable);
            self.act(deck.remove(drawn));
        }
    }

    /// Brings the migration to its end, which must be possible from any state.
    fn finish(&mut self) {
        for _ in 0..5 {
            self.transcript.push("Finish".to_owned());
            for escalation in items(&self.status["escalations"]) {
                self.ferry(&["answer", &escalation["id"].to_string(), "--accept"]);
            }
            self.run(Translator::Succeeds, "none");
            self.check_properties();
            if self.status["done"] == true {
                return;
            }
        }
        panic!("the migration does not come to an end: {:#}", self.status);
    }

    fn check_properties(&mut self) {
        self.status = self.project.json(&["status"]);
        if self.status["done"] == true {
            self.transcript.push("    the status says done".to_owned());
            self.project.exits(0, &["check"]);
        }

        let in_rust = self.project.in_folder("rust");
        for marker in &self.persons_markers {
            assert!(in_rust.contains(marker), "{marker} is gone from rust/");
        }
        self.agents_markers.extend(self.listed_markers());
        let anywhere = in_rust + &self.project.in_workdirs() + &self.project.in_history();
        for marker in &self.agents_markers {
            assert!(anywhere.contains(marker), "{marker} is in no folder and on no branch");
        }
    }

    fn can(&self, act: Act) -> bool {
        let levels = items(&self.status["levels"]);
        let has_work_left = levels.iter().any(|level| {
            !["accepted", "in-review"].contains(&level["state"].as_str().unwrap_or_default())
        });
        match act {
            Act::RunWithAnAgentThatGivesUp | Act::KillInATask => has_work_left,
            Act::Accept | Act::AcceptHunk | Act::RejectHunk | Act::DropHunk => {
                !self.levels_in_review().is_empty()
            }
            Act::Answer => !items(&self.status["escalations"]).is_empty(),
            Act::Undo => !self.status["undo"].is_null(),
            Act::CommentRust | Act::AddNoteToRust | Act::BreakRust => {
                self.project.root.join(MAIN).exists()
            }
            _ => true,
        }
    }

    fn act(&mut self, act: Act) {
        self.transcript.push(format!("{act:?}"));
        match act {
            Act::Run => self.run(Translator::Succeeds, "later"),
            Act::RunWithAnAgentThatGivesUp => self.run(Translator::GivesUp, "later"),
            Act::KillAtSomePoint => self.kill_at_some_point(),
            Act::KillInATask => self.kill_in_a_task(),
            Act::Accept => {
                let lowest = self.levels_in_review().remove(0);
                self.ferry(&["accept", &lowest]);
            }
            Act::AcceptHunk => self.decide_hunk("accept", &[]),
            Act::RejectHunk => self.decide_hunk("reject", &["-m", "Think again."]),
            Act::DropHunk => self.decide_hunk("reject", &[]),
            Act::Answer => {
                let id = self.status["escalations"][0]["id"].to_string();
                let answer = self.choose(&["--accept", "--reject", "--message=Try harder."]);
                self.ferry(&["answer", &id, answer]);
            }
            Act::Undo => self.ferry(&["undo"]),
            Act::Rollback => {
                let args =
                    self.choose(&[&["FL0"][..], &["FL1"], &["FL1", "--redo"], &["FL0", "--redo"]]);
                self.ferry(&[&["rollback"], args].concat());
            }
            Act::Gc => self.ferry(&["gc"]),
            Act::EditC => self.edit_c(),
            Act::EditCases => {
                let feature = self.choose(&["say", "count", "flip"]);
                let path = format!("tests/{feature}/new-{}.txt", self.draws);
                self.project.write(&path, &format!("{feature} one more\n"));
            }
            Act::ReorderPlan => {
                self.order.swap(1, 2);
                self.project.write("ferry.plan.toml", &plan(self.order));
            }
            Act::CommentRust => {
                let marker = self.new_marker();
                self.project.write(MAIN, &format!("// {marker}\n{}", self.project.read(MAIN)));
            }
            Act::AddNoteToRust => {
                let marker = self.new_marker();
                self.project.write(&format!("rust/{marker}.note"), &marker);
            }
            Act::BreakRust => {
                let broken = self.project.read(MAIN).replace("\"{text}\"", "\"{text}?\"");
                self.project.write(MAIN, &broken);
            }
            Act::MoveFolder => self.project.move_to(&format!("moved {}", self.draws)),
        }
        self.check_properties();
    }

    /// Runs a command that may be refused, but must not end in an error.
    fn ferry(&mut self, args: &[&str]) {
        let output = self.project.run_in(&self.project.root, args);
        self.transcript.push(format!("    ferry {} exits {}", args.join(" "), output.status));
        assert!([0, 1, 3].contains(&output.status), "{}{}", output.stdout, output.stderr);
    }

    fn run(&mut self, translator: Translator, review: &str) {
        self.script(translator);
        self.ferry(&["run", "--review", review]);
    }

    /// Kills a run once it has printed some lines.
    fn kill_at_some_point(&mut self) {
        self.script(Translator::Succeeds);
        let lines = self.choose(&[1, 2, 3, 4, 6, 9]);
        let review = self.choose(&["later", "none"]);
        self.transcript.push(format!("    ferry run --review {review}, for {lines} lines"));
        let mut command = self.project.command(&self.project.root, &["run", "--review", review]);
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        let mut run = Running(command.spawn().expect("ferry starts"));
        let stderr = run.0.stderr.as_mut().expect("it is piped");
        BufReader::new(stderr).lines().take(lines).for_each(drop);
    }

    /// Kills a run while the translator's edits are only in its folder.
    fn kill_in_a_task(&mut self) {
        self.script(Translator::Hangs);
        let known = self.listed_markers().len();
        let mut run = self.project.start(&["run", "--review", "later"]);
        wait_until("an edit", || self.listed_markers().len() > known || run.has_ended());
    }

    fn decide_hunk(&mut self, decision: &str, more: &[&str]) {
        let level = self.choose(&self.levels_in_review());
        let hunks = items(&self.project.json(&["diff", "rust", &level])["hunks"]);
        if hunks.is_empty() {
            return;
        }
        // Ids depend on the markers, so only a number means the same in a replay.
        let numbers: Vec<_> = (1..=hunks.len()).map(|number| number.to_string()).collect();
        let number = self.choose(&numbers);
        self.ferry(&[&[decision, &level, "--hunk", &number], more].concat());
    }

    fn edit_c(&mut self) {
        if self.has_unit {
            self.project.replace("src/words.c", "%zu words", "%zu");
        } else {
            self.project.replace("src/words.c", "%zu", "%zu words");
        }
        self.has_unit = !self.has_unit;
    }

    /// Scripts a translator that ports the C as it is now, in the plan's present order.
    fn script(&self, translator: Translator) {
        let mut rules = Vec::new();
        let mut highest = 0;
        // Each edit of the C after the port is complete adds an update, and a game has two edits.
        for level in self.order.into_iter().chain([3, 4]) {
            highest = highest.max(level);
            let mut main = port(highest);
            if self.has_unit {
                main = main.replace("\"{}\"", "\"{} words\"");
            }
            let write = json!({ "write": { "port.txt": main } });
            let edit = json!({ "run": TRANSLATE });
            let acts = match translator {
                Translator::Succeeds => json!([write, edit, { "report": "done" }]),
                Translator::Hangs => json!([write, edit, { "hang": true }]),
                Translator::GivesUp => json!([{ "report": "infeasible" }]),
            };
            rules
                .push(json!({ "stage": "translate", "level": format!("FL{level}"), "acts": acts }));
        }
        self.project.script(&rules);
    }

    fn levels_in_review(&self) -> Vec<String> {
        let levels = items(&self.status["levels"]);
        let in_review = levels.iter().filter(|level| level["state"] == "in-review");
        in_review.map(|level| text(&level["id"])).collect()
    }

    /// The markers that the translator has written since `gc` last removed its home.
    fn listed_markers(&self) -> Vec<String> {
        let list = fs::read_to_string(self.project.root.join(".ferry/homes/translator/markers"));
        list.unwrap_or_default().lines().map(str::to_owned).collect()
    }

    fn new_marker(&mut self) -> String {
        let marker = format!("person-{:03}", self.persons_markers.len());
        self.persons_markers.push(marker.clone());
        marker
    }

    fn choose<T: Clone>(&mut self, options: &[T]) -> T {
        self.draws += 1;
        let random =
            BuildHasherDefault::<DefaultHasher>::default().hash_one((self.seed, self.draws));
        options[(random % options.len() as u64) as usize].clone()
    }
}
