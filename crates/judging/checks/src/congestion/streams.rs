//! Outputs that merely pass on one stream.
//!
//! An output that is fed by one input of its own rate never builds a queue, however full it is. So
//! an output is innocent if an unhindered input brings just what it sends. Each input can clear
//! only one output, which makes this a bipartite matching.

use super::loads::Loads;
use fabtop_model::PortId;

/// An input that uses less of its link than this brings no stream worth matching.
const MIN_STREAM: f64 = 0.02;

struct Matching<'a> {
    loads: &'a Loads,
    streams: Vec<PortId>,
    /// For each stream, the output that passes it on.
    outputs: Vec<Option<PortId>>,
}

/// As many of `outputs` as can each be given a stream of their own from among `inputs`.
///
/// Where there are too few streams, the outputs that come first get them.
pub fn passed_on(loads: &Loads, inputs: &[PortId], outputs: &[PortId]) -> Vec<PortId> {
    let mut streams = inputs.to_vec();
    streams.retain(|&input| loads.is_unhindered(input) && loads.used(input) > MIN_STREAM);

    let mut matching = Matching {
        loads,
        outputs: vec![None; streams.len()],
        streams,
    };

    let mut is_tried = Vec::new();
    for &output in outputs {
        is_tried.clear();
        is_tried.resize(matching.streams.len(), false);
        matching.place(output, &mut is_tried);
    }

    matching.outputs.into_iter().flatten().collect()
}

impl Matching<'_> {
    fn fits(&self, stream: usize, output: PortId) -> bool {
        let loads = self.loads;
        let input = self.streams[stream];

        // A faster input can overrun the output in bursts, whatever its average.
        loads.send_alike(input, output)
            && loads.capacity(input) <= loads.capacity(output)
            && loads.graph.feeds(input, output)
    }

    /// Gives the output a free stream, or else one whose output can move to another.
    fn place(&mut self, output: PortId, is_tried: &mut [bool]) -> bool {
        let mut taken = Vec::new();

        for (stream, is_tried) in is_tried.iter_mut().enumerate() {
            if *is_tried || !self.fits(stream, output) {
                continue;
            }
            *is_tried = true;

            match self.outputs[stream] {
                Some(holder) => taken.push((stream, holder)),
                None => {
                    self.outputs[stream] = Some(output);
                    return true;
                }
            }
        }

        for (stream, holder) in taken {
            if self.place(holder, is_tried) {
                self.outputs[stream] = Some(output);
                return true;
            }
        }

        false
    }
}
