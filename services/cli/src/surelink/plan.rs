//! `ixward surelink plan`.

use std::time::Duration;

use anyhow::Result;
use ixward_health::plan::{self, Question};
use serde::Serialize;

use crate::output::{Output, Report, Row, table};

#[derive(clap::Args)]
pub struct Arguments {
    /// Packets a second on one path, as in 10000 or 1.5M
    #[arg(long, value_name = "RATE", value_parser = parse_rate)]
    packet_rate: f64,
    /// The loss that is allowed, as in 0.5% or 0.005
    #[arg(long, value_name = "LOSS", default_value = "0.5%", value_parser = parse_share)]
    loss_threshold: f64,
    /// With just that loss: a chance for each window, as in 5%, or a number in a time, as in 1/h or 2/day
    #[arg(long, value_name = "RATE", default_value = "1/h", value_parser = parse_false_alarms)]
    false_alarm_rate: FalseAlarms,
    /// The time after which each test decides
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = humantime::parse_duration)]
    window: Duration,
    /// The loss that must be caught [default: twice the threshold]
    #[arg(long, value_name = "LOSS", value_parser = parse_share)]
    detect: Option<f64>,
    /// The least chance of catching it in one window
    #[arg(long, value_name = "CHANCE", default_value = "95%", value_parser = parse_share)]
    certainty: f64,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy)]
enum FalseAlarms {
    EachWindow(f64),
    EachSecond(f64),
}

fn parse_rate(text: &str) -> Result<f64, &'static str> {
    let text = text.trim().trim_end_matches("pps").trim_end();
    let scaled =
        [("k", 1e3), ("K", 1e3), ("M", 1e6)].into_iter().find_map(|(it, scale)| Some((text.strip_suffix(it)?, scale)));
    let (number, scale) = scaled.unwrap_or((text, 1.0));
    // Only a comma before three digits is sure to be no decimal sign.
    let is_grouped = number.split(',').skip(1).all(|group| group.len() == 3);
    let rate = number.replace([',', '_'], "").trim().parse().ok().map(|number: f64| number * scale);
    rate.filter(|&rate| is_grouped && rate > 0.0).ok_or("expected packets a second, such as 10000 or 1.5M")
}

/// A bare 1 may well mean 1%, and so is refused.
fn parse_share(text: &str) -> Result<f64, &'static str> {
    let share = match text.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse().ok().map(|percent: f64| percent / 100.0),
        None => text.trim().parse().ok().filter(|&share| share < 1.0),
    };
    share.filter(|&share| share > 0.0 && share <= 1.0).ok_or("expected a share, such as 0.5% or 0.005")
}

fn parse_false_alarms(text: &str) -> Result<FalseAlarms, &'static str> {
    let rate = match text.split_once('/') {
        Some((count, time)) => {
            let time = humantime::parse_duration(time.trim())
                .or_else(|_| humantime::parse_duration(&format!("1{}", time.trim())));
            count
                .trim()
                .parse()
                .ok()
                .zip(time.ok())
                .map(|(count, time): (f64, _)| FalseAlarms::EachSecond(count / time.as_secs_f64()))
        }
        None => parse_share(text).ok().map(FalseAlarms::EachWindow),
    };
    rate.ok_or("expected a chance for each window, such as 5%, or a number in a time, such as 1/h")
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { packet_rate, loss_threshold, window, certainty, .. } = arguments;
    let (window_seconds, detect) = (window.as_secs_f64(), arguments.detect.unwrap_or((2.0 * loss_threshold).min(1.0)));
    let false_alarm = match arguments.false_alarm_rate {
        FalseAlarms::EachWindow(chance) => chance,
        FalseAlarms::EachSecond(rate) => rate * window_seconds,
    };
    let plan = Question { loss_threshold, false_alarm, packet_rate, window, detect, certainty }.plan()?;
    let (sampling_rate, trials) =
        (plan.chosen.map(|it| it.sampling_rate), plan.trials.into_iter().map(Trial::from).collect());
    let report =
        Plan { sampling_rate, packet_rate, window_seconds, loss_threshold, false_alarm, detect, certainty, trials };
    Ok(arguments.output.print(&report)?)
}

#[derive(Serialize)]
struct Plan {
    /// Absent if none is enough.
    sampling_rate: Option<f64>,
    packet_rate: f64,
    window_seconds: f64,
    loss_threshold: f64,
    false_alarm: f64,
    detect: f64,
    certainty: f64,
    trials: Vec<Trial>,
}

#[derive(Serialize)]
struct Trial {
    sampling_rate: f64,
    probes: u64,
    alarm_at: u64,
    false_alarm: f64,
    detection: f64,
}

impl From<plan::Trial> for Trial {
    fn from(plan::Trial { sampling_rate, probes, alarm_at, false_alarm, detection }: plan::Trial) -> Self {
        Self { sampling_rate, probes, alarm_at, false_alarm, detection }
    }
}

/// To three significant digits.
fn percent(share: f64) -> String {
    format!("{}%", format!("{:.2e}", share * 100.0).parse().unwrap_or(f64::NAN))
}

impl Report for Plan {
    fn lines(&self) -> Vec<String> {
        let [threshold, false_alarm, detect, certainty] =
            [self.loss_threshold, self.false_alarm, self.detect, self.certainty].map(percent);
        let (seconds, packets) = (self.window_seconds, self.window_seconds * self.packet_rate);
        let mut lines = vec![
            match self.sampling_rate {
                Some(rate) => format!("Sample {} of the packets.", percent(rate)),
                None => "No sampling rate is enough: lengthen --window, or raise --detect.".into(),
            },
            format!(
                "A window is {seconds} s, or {packets:.0} packets. At {threshold} loss, at most {false_alarm} of windows may raise an alarm."
            ),
            format!("At {detect} loss, at least {certainty} must."),
            String::new(),
        ];
        lines.extend(table(&self.trials));
        lines.push(String::new());
        lines.push(
            "This is for judging loss by probes alone. The monitor judges it by exact counts, at any sampling rate."
                .into(),
        );
        lines
    }
}

impl Row for Trial {
    const HEADINGS: &[&str] = &["SAMPLING", "PROBES", "ALARM AT", "FALSE ALARM", "DETECTION"];

    fn cells(&self) -> Vec<String> {
        let alarm_at = if self.alarm_at > self.probes { "never".into() } else { format!("{} lost", self.alarm_at) };
        vec![
            percent(self.sampling_rate),
            self.probes.to_string(),
            alarm_at,
            percent(self.false_alarm),
            percent(self.detection),
        ]
    }
}
