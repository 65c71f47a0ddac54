//! Markdown tables on stdout.

use crate::load::Measure;

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

pub fn head(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn ratio(what: &str, unit: &str, ours: f64, theirs: f64, target: Target) {
    let ratio = ours / theirs;
    let (sign, bound, is_met) = match target {
        Target::AtLeast(bound) => ("≥", bound, ratio >= bound),
        Target::AtMost(bound) => ("≤", bound, ratio <= bound),
    };
    let (ours, theirs, missed) = (figure(ours), figure(theirs), if is_met { "" } else { ", **missed**" });
    println!("| {what} | {ours}{unit} | {theirs}{unit} | {ratio:.2} | {sign} {bound:.2}{missed} |");
}

pub fn rates_head() {
    head(&["", "Calls", "p50", "p99"]);
}

pub fn rate(what: &str, Measure { per_second, p50_ms, p99_ms, .. }: Measure) {
    println!("| {what} | {}/s | {} ms | {} ms |", figure(per_second), figure(p50_ms), figure(p99_ms));
}

pub fn figure(value: f64) -> String {
    let decimals = match value {
        ..1.0 => 3,
        1.0..100.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}
