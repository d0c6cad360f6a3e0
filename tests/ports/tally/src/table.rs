//! Sorting and printing the groups.

use std::cmp::Ordering;

use crate::group::{Column, Group};
use crate::input::Tally;
use crate::kit::ctype::isprint;
use crate::kit::printf::sprintf;
use crate::kit::stdio::out;
use crate::options::{Options, Order};

/// What fits in the C's buffer for a number.
const MAX_NUMBER: usize = 23;

pub fn print(tally: Tally<'_>) {
    let Tally { options, mut groups, mut total, key_title, .. } = tally;
    if options.header {
        print_key(&key_title, options);
        for column in &options.columns {
            out(format!(" {:>10}", column.title()));
        }
        out("\n");
    }
    if groups.is_empty() {
        return;
    }
    for group in &mut groups {
        group.values.sort_by(f64::total_cmp);
    }
    sort(&mut groups, total.sum, options);
    let (shown, hidden) = groups.split_at(options.rows.unwrap_or(usize::MAX).min(groups.len()));
    let longest = shown.iter().map(|group| group.sum.abs()).fold(0.0, f64::max);
    for group in shown {
        print_row(group, total.sum, longest, options);
    }
    if !hidden.is_empty() {
        out(format!("({} more)\n", hidden.len()));
    }
    if options.with_total {
        total.values.sort_by(f64::total_cmp);
        print_row(&total, total.sum, 0.0, options);
    }
}

/// Keys ascend and numbers descend. Ties keep the order of the input, even in reverse.
fn sort(groups: &mut [Group], total: f64, options: &Options) {
    let directed = |order: Ordering| if options.reverse { order.reverse() } else { order };
    match options.order {
        Order::FirstSeen if options.reverse => groups.reverse(),
        Order::FirstSeen => {}
        Order::Key => groups.sort_by(|a, b| directed(a.key.cmp(&b.key))),
        Order::By(column) => groups.sort_by(|a, b| {
            let (a, b) = (a.statistic(column, total), b.statistic(column, total));
            directed(b.partial_cmp(&a).unwrap_or(Ordering::Equal))
        }),
    }
}

fn print_row(group: &Group, total: f64, longest: f64, options: &Options) {
    print_key(&group.key, options);
    for &column in &options.columns {
        let value = group.statistic(column, total);
        match column {
            Column::Count => out(format!(" {:10}", group.values.len())),
            Column::Checksum => out(format!("   {:08x}", group.checksum)),
            Column::Share => out(sprintf(" %9.1f%%", &[value.into()])),
            _ => print_number(value, options),
        }
    }
    let fraction = if longest > 0.0 { group.sum.abs() / longest } else { 0.0 };
    let bar = (fraction * f64::from(options.bar_width)).round_ties_even() as usize;
    if bar > 0 {
        out(" ");
        out(if group.sum < 0.0 { "-" } else { "#" }.repeat(bar));
    }
    out("\n");
}

fn print_key(key: &[u8], options: &Options) {
    let escape =
        |&byte: &u8| if isprint(byte) { char::from(byte).into() } else { format!("\\{byte:03o}") };
    let (shown, width) = (key.iter().map(escape).collect::<String>(), options.key_width);
    if shown.len() > width {
        out(format!("{}~", &shown[..width - 1]));
    } else {
        out(format!("{shown:width$}"));
    }
}

fn print_number(mut value: f64, options: &Options) {
    let mut suffix = "";
    for larger in ["k", "M", "G"] {
        if options.units && value.abs() >= 1000.0 {
            value /= 1000.0;
            suffix = larger;
        }
    }
    let mut text = match options.precision {
        None => sprintf("%g%s", &[value.into(), suffix.into()]),
        Some(places) => sprintf("%.*f%s", &[places.into(), value.into(), suffix.into()]),
    };
    text.truncate(MAX_NUMBER);
    out(sprintf(" %10s", &[(&text).into()]));
}
