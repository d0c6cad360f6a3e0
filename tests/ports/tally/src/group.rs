//! The lines that share a key, and their statistics.

#[derive(Clone, Copy)]
pub enum Column {
    Count,
    Sum,
    Mean,
    Low,
    High,
    Median,
    Deviation,
    Share,
    Checksum,
}

impl Column {
    pub fn named(letter: u8) -> Option<Self> {
        Some(match letter {
            b'n' => Self::Count,
            b's' => Self::Sum,
            b'a' => Self::Mean,
            b'l' => Self::Low,
            b'h' => Self::High,
            b'm' => Self::Median,
            b'd' => Self::Deviation,
            b'p' => Self::Share,
            b'x' => Self::Checksum,
            _ => return None,
        })
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Count => "count",
            Self::Sum => "sum",
            Self::Mean => "mean",
            Self::Low => "low",
            Self::High => "high",
            Self::Median => "median",
            Self::Deviation => "deviation",
            Self::Share => "share",
            Self::Checksum => "checksum",
        }
    }
}

#[derive(Default)]
pub struct Group {
    pub key: Vec<u8>,
    pub values: Vec<f64>,
    pub sum: f64,
    pub checksum: u32,
}

impl Group {
    pub fn new(key: &[u8]) -> Self {
        Self { key: key.to_vec(), ..Self::default() }
    }

    pub fn add(&mut self, value: f64, line_hash: u32) {
        self.values.push(value);
        self.sum += value;
        self.checksum = self.checksum.rotate_left(5) ^ line_hash;
    }

    /// The values must be sorted, and there must be at least one.
    pub fn statistic(&self, column: Column, total: f64) -> f64 {
        let (values, count) = (&self.values, self.values.len());
        let mean = self.sum / count as f64;
        match column {
            Column::Count => count as f64,
            Column::Sum => self.sum,
            Column::Mean => mean,
            Column::Low => values[0],
            Column::High => values[count - 1],
            Column::Median if count % 2 == 1 => values[count / 2],
            Column::Median => (values[count / 2 - 1] + values[count / 2]) / 2.0,
            Column::Share if total == 0.0 => 0.0,
            Column::Share => 100.0 * self.sum / total,
            Column::Checksum => self.checksum.into(),
            Column::Deviation if count == 1 => 0.0,
            Column::Deviation => {
                let squares: f64 = values.iter().map(|value| (value - mean) * (value - mean)).sum();
                (squares / (count - 1) as f64).sqrt()
            }
        }
    }
}
