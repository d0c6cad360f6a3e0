//! Shell patterns.

pub fn matches(mut pattern: &[u8], mut text: &[u8]) -> bool {
    let mut star: Option<(&[u8], &[u8])> = None;
    while let [byte, after @ ..] = text {
        let (same, rest) = match pattern {
            [b'*', rest @ ..] => {
                pattern = rest;
                star = Some((rest, text));
                continue;
            }
            [b'[', rest @ ..] => in_set(rest, *byte),
            [b'\\', wanted, rest @ ..] => (wanted == byte, rest),
            [wanted, rest @ ..] => (*wanted == b'?' || wanted == byte, rest),
            [] => (false, pattern),
        };
        if same {
            (pattern, text) = (rest, after);
        } else if let Some((rest, retry)) = star {
            (pattern, text) = (rest, &retry[1..]);
            star = Some((pattern, text));
        } else {
            return false;
        }
    }
    pattern.iter().all(|&byte| byte == b'*')
}

/// Whether the set that follows a `[` holds `byte`, and the pattern after the set.
fn in_set(set: &[u8], byte: u8) -> (bool, &[u8]) {
    let negated = set.starts_with(b"!");
    let (mut set, mut found) = (&set[usize::from(negated)..], false);
    loop {
        set = match set {
            [] => return (found != negated, set),
            [b']', rest @ ..] => return (found != negated, rest),
            [low, b'-', high, rest @ ..] if *high != b']' => {
                found |= (*low as i8..=*high as i8).contains(&(byte as i8));
                rest
            }
            [member, rest @ ..] => {
                found |= *member == byte;
                rest
            }
        };
    }
}
