//! Dates as people type them.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

/// The start of a year, a month or a day in UTC, or an exact time.
pub fn date(text: &str) -> Result<Timestamp, String> {
    let day = [text.to_owned(), format!("{text}-01"), format!("{text}-01-01")]
        .into_iter()
        .find_map(|day| jiff::civil::Date::strptime("%Y-%m-%d", day).ok())
        // `7` is more likely days than a year.
        .filter(|day| day.year() >= 1000);
    let midnight = day.and_then(|day| day.to_zoned(TimeZone::UTC).ok()).map(|zoned| zoned.timestamp());
    midnight.or_else(|| text.parse().ok()).ok_or_else(|| "give a date such as 2024, 2024-03 or 2024-03-05".to_owned())
}

/// A [`date`], or a time before now such as `7d` or `2 weeks`.
pub fn date_or_age(text: &str) -> Result<Timestamp, String> {
    let ago = || Timestamp::now().to_zoned(TimeZone::UTC).checked_sub(text.parse::<Span>().ok()?.abs()).ok();
    date(text).or_else(|choices| ago().map(|then| then.timestamp()).ok_or(format!("{choices}, or a time such as 7d")))
}
