//! The agent that is somebody else: whoever runs `ferry task next` and `ferry task done`.

use std::thread;
use std::time::{Duration, Instant};

use ferry_model::Result;
use ferry_model::task::{Reply, Spend};

use crate::{Agent, Finished, Job, Watch};

/// Waits for a report in the mailbox, for as long as it takes.
pub(crate) struct External;

impl Agent for External {
    fn work(&mut self, job: &Job, watch: &mut dyn Watch) -> Result<Option<Finished>> {
        let started = Instant::now();
        let _attended = job.mailbox.attend()?;
        job.mailbox.sweep(job.task.id);
        loop {
            if let Some(report) = job.mailbox.report(job.task.id) {
                let spend = Spend { seconds: started.elapsed().as_secs_f64(), ..Spend::default() };
                return Ok(Some(Finished { reply: Reply::Report(report), spend }));
            }
            if watch.poll().is_break() {
                return Ok(None);
            }
            thread::sleep(Duration::from_millis(50));
        }
    }
}
