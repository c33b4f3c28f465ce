//! Sending batches in order, and again where the specification says so.

use super::queue::{Batch, Queue};
use crate::Endpoint;
use fabtop_model::Problem;
use std::sync::Arc;
use std::time::Duration;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Delivery {
    Accepted,
    Retry,
    Rejected,
}

impl Delivery {
    fn of(status: &Result<u16, ureq::Error>) -> Delivery {
        match status {
            Ok(200..300) => Delivery::Accepted,
            Ok(429 | 500..) | Err(_) => Delivery::Retry,
            Ok(_) => Delivery::Rejected,
        }
    }
}

/// The sending end of a queue.
pub struct Sender {
    /// Where the batches go.
    pub endpoint: Endpoint,
    /// Where they come from.
    pub queue: Arc<Queue>,
}

impl Sender {
    /// Sends until the process ends.
    pub fn run(self) {
        loop {
            let batch = self.queue.next_batch();
            self.deliver(&batch);
        }
    }

    fn deliver(&self, batch: &Batch) {
        let mut backoff = FIRST_BACKOFF;
        let mut retries = 0;

        while self.attempt(batch) == Delivery::Retry {
            std::thread::sleep(backoff);
            backoff = (backoff * 2).min(MAX_BACKOFF);
            retries += 1;
        }

        if retries > 0 {
            tracing::info!(retries, "remote write got an answer after retries");
        }
    }

    /// Sends the batch once, and enters the outcome in the statistics.
    fn attempt(&self, batch: &Batch) -> Delivery {
        let response = self
            .endpoint
            .post()
            .header("Content-Encoding", "snappy")
            .header("X-Prometheus-Remote-Write-Version", "0.1.0")
            .content_type("application/x-protobuf")
            .send(&batch.body[..]);
        let status = response.map(|response| response.status().as_u16());
        tracing::debug!(?status, samples = batch.samples, "remote write");

        let delivery = Delivery::of(&status);
        let failure = match delivery {
            Delivery::Accepted => None,
            Delivery::Retry | Delivery::Rejected => Some(self.describe(&status)),
        };

        self.queue.record(|statistics| {
            statistics.failure = failure;
            match delivery {
                Delivery::Accepted => statistics.sent += batch.samples,
                Delivery::Retry => statistics.retries += 1,
                Delivery::Rejected => statistics.rejected += batch.samples,
            }
        });

        delivery
    }

    fn describe(&self, status: &Result<u16, ureq::Error>) -> Problem {
        let cause = match status {
            Ok(status) => format!("status {status}"),
            Err(error) => error.to_string(),
        };

        Problem::new(
            format!("remote write to {}", self.endpoint.url()),
            format!("it fails ({cause}); check the receiver, the URL and the credentials"),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::Delivery::{self, Accepted, Rejected, Retry};

    #[test]
    fn only_throttling_server_errors_and_lost_connections_are_retried() {
        let deliveries = [204, 302, 400, 429, 503].map(|status| Delivery::of(&Ok(status)));

        assert_eq!(deliveries, [Accepted, Rejected, Rejected, Retry, Retry]);
        assert_eq!(Delivery::of(&Err(ureq::Error::ConnectionFailed)), Retry);
    }
}
