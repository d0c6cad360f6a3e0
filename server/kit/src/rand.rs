//! glibc's `rand` and `random`, which are one generator.

/// The largest number that the generator gives.
#[allow(dead_code)]
pub const RAND_MAX: i32 = i32::MAX;

/// Each number is the sum of those `LONG_LAG` and `SHORT_LAG` places back.
const LONG_LAG: usize = 31;
const SHORT_LAG: usize = 3;

/// The generator's state. The default is that of a program that never seeds it.
#[derive(Debug, Clone)]
pub struct Random {
    ring: [u32; LONG_LAG],
    rear: usize,
}

#[allow(dead_code)]
impl Random {
    /// `srand(seed)` or `srandom(seed)`.
    pub fn new(seed: u32) -> Self {
        let mut ring = [seed.max(1); LONG_LAG];
        for index in 1..LONG_LAG {
            let previous = i64::from(ring[index - 1].cast_signed());
            ring[index] = (previous * 16807).rem_euclid(RAND_MAX.into()) as u32;
        }
        let mut generator = Self { ring, rear: 0 };
        for _ in 0..10 * LONG_LAG {
            generator.random();
        }
        generator
    }

    /// `rand()` or `random()`.
    pub fn random(&mut self) -> i32 {
        let front = (self.rear + SHORT_LAG) % LONG_LAG;
        self.ring[front] = self.ring[front].wrapping_add(self.ring[self.rear]);
        self.rear = (self.rear + 1) % LONG_LAG;
        (self.ring[front] >> 1).cast_signed()
    }
}

impl Default for Random {
    fn default() -> Self {
        Self::new(1)
    }
}
