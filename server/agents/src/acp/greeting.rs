//! Starting an agent's program only to shake hands with it.

use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;

use ferry_model::text::{clip, printable};
use ferry_model::{Context, Error, Result};
use serde_json::Value;

use super::{Acp, GRACE, last_lines, protocol};
use crate::process::Process;
use crate::rehearsal::{self, PATIENCE};
use crate::{Job, Rehearsal, environment, files};

const SEE_THAT_IT_RUNS: &str = "see that the command works in your own shell, and add the files \
    that it needs to `read` in the agent's table. If it or its `node` is a script that starts \
    another program, put that program's folder first on PATH";

impl Acp {
    pub(super) fn greet(&self, job: &Job) -> Result<Rehearsal> {
        match (self.shake_hands(job)?, self.old_node(job)?) {
            (Ok(name), old_node) => Ok(Rehearsal {
                worked: vec![format!("{name} answers")],
                warnings: old_node.into_iter().collect(),
            }),
            (Err(why), Some(old_node)) => {
                Err(Error { message: format!("{old_node}; {why}"), ..old_node })
            }
            (Err(why), None) => Err(Error::usage(why).hint(SEE_THAT_IT_RUNS)),
        }
    }

    /// The name that the agent gives, or why it gives none.
    fn shake_hands(&self, job: &Job) -> Result<Result<String, String>> {
        let mut command = self.place.command(job, &self.argv);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().cannot("start the agent")?;
        let piped = "all three streams were piped";
        let (stdin, stdout) = (child.stdin.take().expect(piped), child.stdout.take().expect(piped));
        let last_words = last_lines(child.stderr.take().expect(piped));
        let process = Process(child);

        let (sender, answer) = mpsc::channel();
        thread::spawn(move || sender.send(protocol::greet(stdin, stdout)));
        let answer = answer.recv_timeout(PATIENCE);
        drop(process);
        let clean = |text: &str| printable(&clip(&self.place.secrets.redact(text.trim()), 2_000));
        let why = match answer {
            Ok(Ok(name)) => return Ok(Ok(clean(name.as_deref().unwrap_or("it")))),
            Ok(Err(why)) => why,
            Err(_) => format!("no answer within {} s", PATIENCE.as_secs()),
        };
        let words = last_words.recv_timeout(GRACE).unwrap_or_default();
        Ok(Err(clean(&format!("it does not start in the sandbox: {why}\n{words}"))))
    }

    /// A complaint, if the agent's package asks for a later Node than the one that runs it.
    fn old_node(&self, job: &Job) -> Result<Option<Error>> {
        let Some(wanted) = wanted_node(Path::new(&self.argv[0])) else { return Ok(None) };
        let version = rehearsal::shell(&self.place, job, "node --version")?.unwrap_or_default();
        if major(version.trim_start_matches('v')).is_none_or(|found| found >= wanted) {
            return Ok(None);
        }
        let error = Error::usage(format!("it needs Node {wanted} or later, and gets {version}"));
        Ok(Some(error.hint("install a later Node, and put its folder first on PATH")))
    }
}

/// The oldest major version of Node that the package of a script accepts.
fn wanted_node(program: &Path) -> Option<u32> {
    environment::interpreter(program).filter(|name| name == "node")?;
    let real = program.canonicalize().ok()?;
    let manifest = real.ancestors().map(|it| it.join("package.json")).find(|it| it.is_file())?;
    let manifest: Value = files::read_json(&manifest, 1 << 20)?;
    major(manifest["engines"]["node"].as_str()?.strip_prefix(">=")?.trim())
}

fn major(version: &str) -> Option<u32> {
    version.split(['.', ' ']).next()?.parse().ok()
}
