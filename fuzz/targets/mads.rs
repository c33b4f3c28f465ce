//! A fabric that answers each request with the input's next bytes.
#![no_main]

use fabtop_infiniband::client::{Client, Received, Settings, Transport};
use fabtop_infiniband::wire::{DATA, Mad};
use fabtop_model::{Frame, Collector};
use std::time::Duration;

struct Liar(std::vec::IntoIter<u8>, Vec<Mad>);

impl Transport for Liar {
    fn send(&mut self, mad: &Mad, _: u16, _: Duration) -> std::io::Result<()> {
        let mut reply = *mad;
        // With nothing left to say, it refuses.
        (reply[3], reply[5]) = (0x81, self.0.next().map_or(0x0c, |status| status & 0x08));
        reply[DATA..][..64].iter_mut().zip(&mut self.0).for_each(|(byte, given)| *byte = given);
        self.1.push(reply);
        Ok(())
    }

    fn receive(&mut self, mad: &mut Mad, _: Duration) -> Received {
        self.1.pop().map(|reply| *mad = reply).map_or(Received::Nothing, |()| Received::Reply)
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let client = Client::new(Box::new(Liar(Vec::from(bytes).into_iter(), Vec::new())), Settings::default());
    let survey =
        fabtop_infiniband::DiscoveryOptions { needs: fabtop_model::Needs { counters: true, managers: true, routes: true, partitions: true, lane_waits: true }, follow: true };
    let Ok(mut fabric) = fabtop_infiniband::Fabric::discover(client, survey) else { return };
    let (mut frame, mut diagnosis) = (Frame::default(), fabtop_checks::Diagnosis::default());
    for _ in 0..2 {
        fabric.read(&mut frame, &mut Vec::new());
        diagnosis.push(&frame);
    }
    fabric.conclude();
    diagnosis.report(&fabric.topology());
});
