use std::time::Duration;

/// A length of time. Scheduler an `f32` or `f64` number of seconds, or a [`Duration`].
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Seconds(pub(crate) f64);

impl From<f64> for Seconds {
    #[inline]
    fn from(seconds: f64) -> Self {
        Self(seconds)
    }
}

impl From<f32> for Seconds {
    #[inline]
    fn from(seconds: f32) -> Self {
        Self(seconds.into())
    }
}

impl From<Duration> for Seconds {
    #[inline]
    fn from(duration: Duration) -> Self {
        Self(duration.as_secs_f64())
    }
}

impl From<Seconds> for f64 {
    #[inline]
    fn from(seconds: Seconds) -> Self {
        seconds.0
    }
}
