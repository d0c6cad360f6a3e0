//! What a task has cost so far, from the figures that its agent gives.

use ferry_model::config::Price;
use ferry_model::task::Spend;

/// What vendors charge for writing their cache, as a multiple of the price of input.
const WRITE: f64 = 1.25;
const WRITE_FOR_AN_HOUR: f64 = 2.0;

/// Tokens by their price; none is counted twice.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Tokens {
    pub(crate) input: u64,
    /// Read from the server's cache.
    pub(crate) cached: u64,
    /// Written to it.
    pub(crate) written: u64,
    pub(crate) written_for_an_hour: u64,
    /// Thinking is part of it.
    pub(crate) output: u64,
}

impl Tokens {
    fn spend(self, price: Option<Price>) -> Spend {
        let usd = price.map_or(0.0, |price| {
            let write = |factor: f64| price.cache_write.unwrap_or(price.input * factor);
            self.input as f64 * price.input
                + self.cached as f64 * price.cached.unwrap_or(price.input)
                + self.written as f64 * write(WRITE)
                + self.written_for_an_hour as f64 * write(WRITE_FOR_AN_HOUR)
                + self.output as f64 * price.output
        });
        let all = [self.input, self.cached, self.written, self.written_for_an_hour, self.output];
        // No task uses more, and sums of what an agent claims must not overflow.
        let tokens = all.into_iter().fold(0, u64::saturating_add).min(1 << 40);
        Spend { tokens, usd: usd / 1e6, seconds: 0.0 }
    }
}

/// One figure from an agent.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Reading {
    /// Tokens used since the last such reading.
    Used(Tokens),
    /// All the tokens of the task.
    UsedInAll(Tokens),
    /// The task's cost so far, in US dollars.
    Cost(f64),
    /// The size of the latest request with its reply. It may come several times for one request.
    Context(u64),
    /// A tool has ended, so what follows is another request.
    ToolEnded,
}

/// Most agents count a task's tokens only if it ends well. Until then, and otherwise, the sizes of
/// its requests stand in, so that a budget can stop it and a failed task is not free.
#[derive(Default)]
pub(crate) struct Meter {
    price: Option<Price>,
    counted: Spend,
    billed: Option<f64>,
    /// The requests before the latest, going by their sizes.
    estimated: Spend,
    previous_size: u64,
    latest_size: u64,
    has_run_a_tool: bool,
}

impl Meter {
    pub(crate) fn new(price: Option<Price>) -> Self {
        Self { price, ..Self::default() }
    }

    pub(crate) fn take(&mut self, reading: Reading) {
        match reading {
            Reading::Used(tokens) => self.counted += tokens.spend(self.price),
            Reading::UsedInAll(tokens) if tokens == Tokens::default() => {}
            Reading::UsedInAll(tokens) => self.counted = tokens.spend(self.price),
            Reading::Cost(usd) => self.billed = Some(usd).filter(|usd| *usd > 0.0).or(self.billed),
            Reading::Context(0) => {}
            Reading::Context(size) => self.latest_size = size,
            Reading::ToolEnded => {
                self.has_run_a_tool = true;
                if self.latest_size > 0 {
                    self.estimated += self.latest_request();
                    self.previous_size = std::mem::take(&mut self.latest_size);
                }
            }
        }
    }

    /// The cost so far, without the time.
    pub(crate) fn spend(&self) -> Spend {
        // Before any tool has run, a size may be that of a request which the server refused.
        let spend = if self.counted.tokens == 0 && self.has_run_a_tool {
            self.estimated + self.latest_request()
        } else {
            self.counted
        };
        Spend { usd: self.billed.unwrap_or(spend.usd), ..spend }
    }

    /// It is taken to repeat the request before from the cache, and all the rest is priced as input.
    fn latest_request(&self) -> Spend {
        let cached = self.previous_size.min(self.latest_size);
        Tokens { input: self.latest_size - cached, cached, ..Tokens::default() }.spend(self.price)
    }
}

#[cfg(test)]
mod tests {
    use super::Reading::{Context, ToolEnded, Used, UsedInAll};
    use super::*;

    const PRICE: Price = Price { input: 4e6, output: 20e6, cached: Some(1e6), cache_write: None };

    fn read(price: Price, readings: &[Reading]) -> (u64, f64) {
        let mut meter = Meter::new(Some(price));
        readings.iter().for_each(|reading| meter.take(*reading));
        (meter.spend().tokens, meter.spend().usd)
    }

    #[test]
    fn writing_the_cache_costs_more_than_input() {
        let tokens = Tokens { written: 10, written_for_an_hour: 1, ..Tokens::default() };
        assert_eq!(read(PRICE, &[Used(tokens)]), (11, 50.0 + 8.0));
        assert_eq!(read(Price { cache_write: Some(3e6), ..PRICE }, &[Used(tokens)]), (11, 33.0));
    }

    #[test]
    fn sizes_stand_in_until_the_agent_counts() {
        assert_eq!(read(PRICE, &[Context(100)]), (0, 0.0));
        let mut readings = vec![Context(90), Context(100), ToolEnded, ToolEnded, Context(150)];
        assert_eq!(read(PRICE, &readings), (250, 400.0 + 100.0 + 200.0));
        readings.push(UsedInAll(Tokens { output: 7, ..Tokens::default() }));
        assert_eq!(read(PRICE, &readings), (7, 140.0));
    }
}
