//! The faults that modules flag, from each tool's output to the exit status.

use crate::support::*;
use fabtop_lab::sample;

fn diagnose(content: impl AsRef<[u8]>) -> Run {
    let folder = Folder::new();
    folder.write("input", content);
    folder.fabtop("diagnose input --json")
}

fn mlxlink(state: &str, flags: &str) -> Run {
    diagnose(format!(
        "Operational Info\n----\nState : {state}\n\n\
         Module Info\n----\nVendor Serial Number : X0001\n{flags}\n"
    ))
}

fn amber(state: &str, flags: &str) -> Run {
    diagnose(format!(
        "amBer_Version,Node_GUID,Port_Number,Phy_Manager_State,Raw_BER,Cable_SN,\
         Mod_fw_fault,Dp_fw_fault,tx_fault,tx_los,rx_los\n\
         5.75,0xa0,1,Active,1E-9,X0002,0,0,N/A,N/A,N/A\n\
         5.75,0xa0,2,{state},1E-9,X0001,{flags}\n"
    ))
}

#[test]
fn mlxlink_warns_of_a_modules_own_faults() {
    for flags in [
        "Module FW Fault : 1",
        "DataPath FW Fault : 1",
        "Tx Fault [per lane] : 0,0,1,0",
        "Rx LOS [per lane] : 0,0,1,0",
    ] {
        let result = mlxlink("Polling", flags);

        assert_eq!(result.checks(), ["module-health"], "{flags}");
        assert_eq!(result.status, 1);
    }
}

#[test]
fn a_lost_signal_is_no_fault_after_a_flap_or_without_a_far_end() {
    let flags = "Module FW Fault : N/A\nTx LOS [per lane] : 1,1,1,1\nRx LOS [per lane] : 1,1,1,1";

    for state in ["Active", "Polling", "Disable"] {
        assert_eq!(mlxlink(state, flags).checks(), [""; 0], "{state}");
    }
}

#[test]
fn amber_warns_of_a_transmitter_only_on_a_port_that_polls() {
    let failed = "0,0,0_1_0_0_0_0_0_0,N/A,1_1_1_1_0_0_0_0";

    amber("Polling", failed).says("a failed transmitter on lane 1 of");
    assert_eq!(amber("Active", failed).checks(), [""; 0]);
    assert_eq!(amber("Disabled", failed).checks(), [""; 0]);
    assert_eq!(
        amber("Active", "0,1,N/A,N/A,N/A").checks(),
        ["module-health"]
    );
}

#[test]
#[ignore = "needs the samples in ../shared"]
fn of_the_public_samples_only_the_flagged_one_warns() {
    let judged = |name| diagnose(std::fs::read(sample(name)).unwrap());

    assert_eq!(
        judged("public/mlxlink-json/faults-active.json").checks(),
        ["module-health"]
    );
    assert_eq!(judged("public/mlxlink-json/400g-dr4.json").status, 0);
}
