//! A moment, as the ledger stores it and as a person reads it.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use chrono::{DateTime, Local, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

/// Milliseconds since 1970.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Time(pub i64);

impl Time {
    pub fn now() -> Self {
        Self(Utc::now().timestamp_millis())
    }

    /// `None` before 1970.
    pub fn of(time: SystemTime) -> Option<Self> {
        i64::try_from(time.duration_since(UNIX_EPOCH).ok()?.as_millis()).ok().map(Self)
    }

    pub fn millis_since(self, earlier: Self) -> u64 {
        u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0)
    }

    /// When that day begins here. A change to summer time may skip its midnight.
    pub fn of_date(date: NaiveDate) -> Self {
        let start = (0..24).find_map(|hour| date.and_hms_opt(hour, 0, 0)?.and_local_timezone(Local).earliest());
        Self(start.map_or(i64::MAX, |start| start.timestamp_millis()))
    }

    pub fn date(self) -> NaiveDate {
        self.local().date_naive()
    }

    /// A time outside the years 1970 to 9999 counts as the nearest one inside them.
    fn local(self) -> DateTime<Local> {
        const LATEST: i64 = 253_402_214_400_000;
        DateTime::from_timestamp_millis(self.0.clamp(0, LATEST)).unwrap_or_default().into()
    }

    pub fn seconds(self) -> i64 {
        self.0 / 1000
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.local().format("%Y-%m-%d %H:%M:%S").fmt(f)
    }
}
