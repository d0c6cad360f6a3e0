//! Waiting for an agent's server.

use std::time::{Duration, SystemTime};

use ferry_model::Result;
use ferry_model::text::{clock_time, duration};

use crate::project::events::EventSink;
use crate::project::observe::Observer;

const TICK: Duration = Duration::from_millis(100);
const WORTH_TELLING: Duration = Duration::from_mins(5);

/// Sleeps until the clock says `until`, or a person ends the run. Time in which the machine is
/// suspended counts, as it does for the server.
pub(super) fn wait(events: &EventSink<'_>, agent: &str, until: SystemTime) -> Result<()> {
    let now = SystemTime::now();
    let Ok(length) = until.duration_since(now) else { return Ok(()) };
    let step = format!("waiting until {} for {agent}'s server", clock_time(until, now));
    if length >= WORTH_TELLING {
        events.notify(&format!("The run is {step}, for {}.", duration(length.as_secs_f64())));
    }
    while let Ok(left) = until.duration_since(SystemTime::now())
        && events.state()?.halt.is_none()
    {
        let waited = length.saturating_sub(left);
        events.part_of_step(&step, waited.as_secs() as usize, length.as_secs() as usize);
        std::thread::sleep(TICK);
    }
    Ok(())
}
