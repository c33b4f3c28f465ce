//! The physical layer of a port: its cable or module, its error correction, and its last drop.
//!
//! What seldom changes is here, as part of the topology, so a change of it is a new topology. What
//! is measured is a series whose role is a [`Measure`].

/// What is known of a port below its link layer. `None` always means "not known".
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Physical {
    /// How the link corrects errors.
    pub fec: Option<Fec>,
    /// What is plugged in.
    pub module: Option<Module>,
    /// Why the link last went down.
    pub last_drop: Option<LastDrop>,
    /// What the firmware says is wrong with the link.
    pub trouble: Option<Trouble>,
}

/// A kind of forward error correction.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Fec {
    /// Errors are not corrected.
    None,
    /// The fire code of FDR.
    Firecode,
    /// RS(528,514), which corrects 7 symbols of a codeword.
    Rs528,
    /// RS(544,514), which corrects 15, whether or not it is interleaved.
    Rs544,
    /// RS(271,257) or RS(272,257+1), which are quicker and correct 7.
    LowLatency,
}

impl Fec {
    /// The code as output spells it.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A transceiver, or one end of a cable.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    /// How it carries the signal.
    pub medium: Option<Medium>,
    /// Its maker.
    pub vendor: Option<String>,
    /// Its part number.
    pub part: Option<String>,
    /// Its serial number. Both ends of a cable, and both ports of a twin module, share one.
    pub serial: Option<String>,
    /// Its firmware's version.
    pub firmware: Option<String>,
    /// The cable's length in metres.
    pub metres: Option<f64>,
    /// Its own alarm limits for its temperature, in degrees Celsius.
    pub temperature: Limits,
    /// The same for its supply, in volts.
    pub voltage: Limits,
    /// The same for the light that each lane receives, in milliwatts.
    pub received_light: Limits,
    /// The same for the light that each lane sends, in milliwatts.
    pub sent_light: Limits,
    /// The same for each laser's bias current, in milliamperes.
    pub bias: Limits,
    /// The faults that it reports of itself.
    pub faults: ModuleFaults,
}

/// The flags by which a module reports its own faults. Bit 0 of a mask is the port's first lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ModuleFaults {
    /// Its firmware, or that of its data path, has failed.
    pub firmware: bool,
    /// The lanes whose transmitter has failed.
    pub transmitter: u8,
    /// The lanes that get no electrical signal from the port.
    pub no_signal_from_port: u8,
    /// The lanes that get no light from the far end.
    pub no_light: u8,
}

/// How a module carries the signal.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Medium {
    /// A copper cable, which measures nothing.
    Passive,
    /// A copper or optical cable whose ends cannot be taken off.
    ActiveCable,
    /// A transceiver into which a fibre is plugged.
    Transceiver,
}

impl Medium {
    /// The medium as output spells it.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The range outside which a module raises an alarm.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    /// The lowest level that is no alarm.
    pub low: Option<f64>,
    /// The highest level that is no alarm.
    pub high: Option<f64>,
}

/// What a port remembers of its link's last drop. The reasons are the codes of PDDR's page 6.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LastDrop {
    /// The end that took the link down.
    pub side: Option<Side>,
    /// Whether that was meant, as by a command or a restart.
    pub was_intended: Option<bool>,
    /// This end's reason, or 0 for none.
    pub own_reason: u8,
    /// The far end's reason, or 0 for none.
    pub far_reason: u8,
}

/// One end of a link, as a port sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The port itself.
    Own,
    /// Its peer.
    Far,
}

/// The firmware's own diagnosis of a link. A link that it finds fine has none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trouble {
    /// The status opcode of PDDR's page 1.
    pub code: u16,
    /// The firmware's words for it.
    pub text: String,
}

/// What a series of the physical layer measures. Those of a whole switch belong to its port 0.
///
/// Devices are asked for these far less often than for their counters, so frames repeat the last
/// values. A ratio over time therefore divides one count by another, and never by a window's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Measure {
    /// The bit error ratio before correction, since the last clearing.
    RawBer,
    /// The same after forward error correction.
    EffectiveBer,
    /// The same after retransmission too.
    SymbolBer,
    /// The seconds since the physical counters were cleared.
    SecondsCounted,
    /// The count of bits received.
    ReceivedBits,
    /// The count of bits that were corrected.
    CorrectedBits,
    /// The count of errors that correction missed.
    EffectiveErrors,
    /// The count of errors that retransmission missed too.
    SymbolErrors,
    /// The count of codewords in which this many symbols were corrected, or at most this many.
    CorrectedSymbols(u8),
    /// The count of codewords that were sent.
    SentCodewords,
    /// The count of codewords that were sent again.
    ResentCodewords,
    /// The module's temperature, in degrees Celsius.
    ModuleTemperature,
    /// The module's supply, in volts.
    ModuleVoltage,
    /// The light that one of the port's own lanes receives, in milliwatts.
    ReceivedLight(u8),
    /// The light that one of the port's own lanes sends, in milliwatts.
    SentLight(u8),
    /// The bias current of one lane's laser, in milliamperes.
    Bias(u8),
    /// The temperature of the device's chip, in degrees Celsius.
    ChipTemperature,
    /// The device's own limit for that.
    ChipTemperatureLimit,
    /// The revolutions a minute of one fan.
    FanSpeed(u8),
    /// How many fans the device finds too slow or too fast.
    FailedFans,
    /// How many power supplies are fitted.
    PowerSupplies,
    /// How many of those give no power, or have a failed fan.
    FailedPowerSupplies,
    /// The seconds since the device started.
    Uptime,
}
