//! `decode` on what only Ethernet has, against tshark. The fixtures hold Soft-RoCE's own traffic.

use crate::captures::{CNP, LINK_ETHERNET, decoded, pcap_file, roce_frames, transport};
use crate::support::*;
use serde_json::{Value, json};

const LINK_COOKED: u32 = 113;
const LINK_COOKED_V2: u32 = 276;

const MAC_CONTROL: [u8; 2] = [0x88, 0x08];

fn folder_with(capture: &str) -> Folder {
    let folder = Folder::new();
    let bytes = std::fs::read(fixture("captures").join(capture)).unwrap();
    folder.write(capture, bytes);
    folder
}

fn summary(folder: &Folder, file: &str) -> Value {
    let line = format!("decode --summary --json {file}");
    folder.fabtop(&line).json()
}

/// The values that tshark finds for one field, in the packets that pass a filter.
fn tshark(folder: &Folder, file: &str, filter: &str, field: &str) -> Vec<u64> {
    let line = format!("tshark -n -r {file} -Y {filter} -T fields -e {field}");
    let output = folder.tool(&line);
    output.lines().map(|line| line.parse().unwrap()).collect()
}

/// What follows the EtherType of a MAC control frame, with its padding.
fn control_body(words: &[u16]) -> Vec<u8> {
    let mut body: Vec<u8> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
    body.resize(46, 0);
    body
}

/// The last octet of each frame's sender, with its body.
fn pause_bodies() -> [(u8, Vec<u8>); 4] {
    [
        (1, control_body(&[0x101, 0x08, 0, 0, 0, 0xffff, 0, 9, 0, 0])),
        (1, control_body(&[0x101, 0x48, 0, 0, 0, 300, 0, 0, 77, 0])),
        (1, control_body(&[0x101, 0x08, 0, 0, 0, 0, 0, 0, 0, 0])),
        (2, control_body(&[1, 512])),
    ]
}

fn pause_capture(link: u32) -> Vec<u8> {
    let frames = pause_bodies().map(|(sender, body)| {
        let source = [2, 0, 0, 0, 0, sender];

        let header = match link {
            LINK_ETHERNET => [&[1, 0x80, 0xc2, 0, 0, 1][..], &source, &MAC_CONTROL].concat(),
            LINK_COOKED => [&[0, 2, 0, 1, 0, 6][..], &source, &[0, 0], &MAC_CONTROL].concat(),
            _ => {
                let interface_and_type = [0, 0, 0, 0, 0, 7, 0, 1, 2, 6];
                [&MAC_CONTROL[..], &interface_and_type, &source, &[0, 0]].concat()
            }
        };
        [header, body].concat()
    });

    pcap_file(link, &frames)
}

#[test]
fn pause_frames_are_summed_for_each_sender_and_priority_on_every_link() {
    let folder = Folder::new();

    for link in [LINK_ETHERNET, LINK_COOKED, LINK_COOKED_V2] {
        folder.write("pfc.pcap", pause_capture(link));
        let quanta = |filter, field| -> u64 {
            let values = tshark(&folder, "pfc.pcap", filter, field);
            values.into_iter().sum()
        };
        let of_3 = quanta("macc.cbfc.enbv.c3==1", "macc.cbfc.pause_time.c3");
        let of_6 = quanta("macc.cbfc.enbv.c6==1", "macc.cbfc.pause_time.c6");
        let of_link = quanta("macc.opcode==1", "macc.pause_time");

        let first = "02:00:00:00:00:01";
        let second = "02:00:00:00:00:02";
        let expected = json!([
            {"source": first, "priority": 3, "pauses": 2, "resumes": 1, "quanta": of_3},
            {"source": first, "priority": 6, "pauses": 1, "resumes": 0, "quanta": of_6},
            {"source": second, "priority": null, "pauses": 1, "resumes": 0, "quanta": of_link},
        ]);
        assert_eq!(summary(&folder, "pfc.pcap")["pauses"], expected, "{link}");
    }

    let listing = folder.fabtop("decode pfc.pcap");
    listing.says("02:00:00:00:00:01 PFC priority 3 quanta 300 priority 6 quanta 77\n");
    listing.says("02:00:00:00:00:02 PAUSE quanta 512\n");
    assert_eq!(listing.err, "");
    assert_eq!(
        decoded(&folder, "pfc.pcap")[0]["pauses"],
        json!([{"priority": 3, "quanta": 65535}])
    );
    folder.fabtop("decode --summary pfc.pcap").says("65835");
}

#[test]
fn marks_are_counted_apart_from_notifications() {
    let folder = folder_with("ecn.pcap");
    let [_, unmarked, _] = roce_frames(&transport(CNP, 3, 0, 0));
    folder.write(
        "cnp.pcap",
        pcap_file(LINK_ETHERNET, &[unmarked.clone(), unmarked]),
    );

    let marked = tshark(&folder, "ecn.pcap", "ip.dsfield.ecn==3", "frame.number");
    let mut packets = decoded(&folder, "ecn.pcap");
    packets.retain(|packet| packet["ecn_marked"] == true);
    let numbers: Vec<&Value> = packets.iter().map(|packet| &packet["number"]).collect();
    assert!(!marked.is_empty());
    assert_eq!(json!(numbers), json!(marked));

    let total = |file: &str, name: &str| -> u64 {
        let summary = summary(&folder, file);
        let flows = list(&summary["flows"]).iter();
        flows.map(|flow| flow[name].as_u64().unwrap()).sum()
    };
    assert_eq!(total("ecn.pcap", "ecn_marks"), marked.len() as u64);
    assert_eq!(total("ecn.pcap", "cnps"), 0);
    assert_eq!(total("cnp.pcap", "ecn_marks"), 0);
    assert_eq!(total("cnp.pcap", "cnps"), 2);
    assert_eq!(total("cnp.pcap", "retransmissions"), 0);
}

#[test]
fn a_capture_on_any_interface_counts_each_packet_once() {
    let folder = folder_with("any.pcap");
    let psns = tshark(&folder, "any.pcap", "infiniband", "infiniband.bth.psn");
    let sent = tshark(&folder, "any.pcap", "sll.pkttype==4", "frame.number");

    let packets = decoded(&folder, "any.pcap");
    let our_psns: Vec<&Value> = packets.iter().map(|packet| &packet["bth"]["psn"]).collect();
    assert_eq!(json!(our_psns), json!(psns));
    for packet in &packets {
        let number = packet["number"].as_u64().unwrap();
        assert_eq!(packet["copy"], !sent.contains(&number));
        assert_eq!(packet["icrc_good"], true);
    }

    let summary = summary(&folder, "any.pcap");
    assert_eq!(summary["copies"], sent.len());
    assert_eq!(summary["flows"][0]["bytes"], 16384);
    assert_eq!(summary["flows"][0]["retransmissions"], 0);
}

#[test]
fn a_second_interface_of_a_pcapng_file_adds_nothing_but_copies() {
    let folder = folder_with("readloss.pcap");
    folder.tool("mergecap -I none -w both.pcapng readloss.pcap readloss.pcap");

    let once = summary(&folder, "readloss.pcap");
    let twice = summary(&folder, "both.pcapng");

    assert_eq!(twice["flows"], once["flows"]);
    assert_eq!(twice["copies"], once["packets"]);
}

#[test]
fn lost_read_responses_are_gaps() {
    let folder = folder_with("readloss.pcap");
    let is_response = "infiniband.bth.opcode>=13";
    let psns = tshark(&folder, "readloss.pcap", is_response, "infiniband.bth.psn");

    // The capture holds nothing but reads, so every number belongs to a response.
    let mut highest = psns[0];
    let mut gaps = 0;
    let mut resent = 0;
    for &psn in &psns[1..] {
        gaps += u64::from(psn > highest + 1);
        resent += u64::from(psn <= highest);
        highest = highest.max(psn);
    }

    let responses = &summary(&folder, "readloss.pcap")["flows"][0];
    assert!(gaps > 5);
    assert_eq!(responses["sequence_gaps"], gaps);
    assert_eq!(responses["retransmissions"], resent);
}

#[test]
fn packets_that_were_cut_are_not_called_good() {
    let folder = folder_with("readloss.pcap");
    let is_cut = "frame.cap_len<frame.len";
    let cut = tshark(&folder, "readloss.pcap", is_cut, "frame.number").len();

    let flows = &summary(&folder, "readloss.pcap")["flows"];
    assert_eq!(flows[0]["unchecked_crcs"], cut);
    assert_eq!(flows[1]["unchecked_crcs"], 0);

    let text = folder.fabtop("decode --summary readloss.pcap");
    let rows: Vec<&str> = text.out.lines().collect();
    assert!(rows[1].ends_with(" unchecked"), "{}", text.out);
    assert!(rows[2].ends_with(" 0"), "{}", text.out);
    text.says(&format!("cut {cut} packets"));
}
