//! libibumad, loaded at run time so that the program also starts where there is none.
#![allow(unsafe_code)]

use crate::error::Error;
use crate::wire::Mad;
use std::ffi::{c_char, c_int, c_long, c_void};
use std::ptr::NonNull;
use std::sync::OnceLock;

/// A name that is padded with NULs, as long as `UMAD_CA_NAME_LEN`.
pub type RawName = [u8; 20];

/// The library's `umad_port_t`, with its names for the fields.
#[repr(C)]
#[derive(Default)]
pub struct RawPort {
    ca_name: RawName,
    pub portnum: c_int,
    base_lid: u32,
    lmc: u32,
    pub sm_lid: u32,
    sm_sl: u32,
    pub state: u32,
    pub phys_state: u32,
    rate: u32,
    /// It is big-endian, as is the GUID.
    pub capmask: u32,
    gid_prefix: u64,
    pub port_guid: u64,
    pub pkeys_size: u32,
    pub pkeys: Option<NonNull<u16>>,
    pub link_layer: RawName,
}

/// The functions of `<infiniband/umad.h>`, without their prefix `umad_`.
#[allow(missing_docs, reason = "the header documents them")]
pub struct Library {
    pub get_cas_names: unsafe extern "C" fn(*mut RawName, c_int) -> c_int,
    pub(super) get_port: unsafe extern "C" fn(*const c_char, c_int, *mut RawPort) -> c_int,
    pub(super) release_port: unsafe extern "C" fn(*mut RawPort) -> c_int,
    pub open_port: unsafe extern "C" fn(*const c_char, c_int) -> c_int,
    pub close_port: unsafe extern "C" fn(c_int) -> c_int,
    pub register: unsafe extern "C" fn(c_int, c_int, c_int, u8, *mut c_long) -> c_int,
    pub get_mad: unsafe extern "C" fn(*mut c_void) -> *mut Mad,
    pub get_mad_addr: unsafe extern "C" fn(*mut c_void) -> *mut c_void,
    pub get_issm_path: unsafe extern "C" fn(*const c_char, c_int, *mut c_char, c_int) -> c_int,
    pub set_addr: unsafe extern "C" fn(*mut c_void, c_int, c_int, c_int, c_int) -> c_int,
    pub set_pkey: unsafe extern "C" fn(*mut c_void, c_int) -> c_int,
    pub send: unsafe extern "C" fn(c_int, c_int, *mut c_void, c_int, c_int, c_int) -> c_int,
    pub recv: unsafe extern "C" fn(c_int, *mut c_void, *mut c_int, c_int) -> c_int,
    pub status: unsafe extern "C" fn(*mut c_void) -> c_int,
    _loaded: libloading::Library,
}

impl Library {
    /// The library, which is loaded on first use and never unloaded.
    pub fn get() -> Result<&'static Library, Error> {
        static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();

        let library = LIBRARY.get_or_init(|| {
            Library::load()
                .inspect_err(|error| tracing::info!(%error, "cannot load libibumad"))
                .ok()
        });
        library.as_ref().ok_or(Error::NoLibrary)
    }

    fn load() -> Result<Library, libloading::Error> {
        // SAFETY: the signatures are the header's, and the pointers live no longer than `loaded`.
        unsafe {
            let loaded = libloading::Library::new("libibumad.so.3")?;

            Ok(Library {
                get_cas_names: *loaded.get(b"umad_get_cas_names")?,
                get_port: *loaded.get(b"umad_get_port")?,
                release_port: *loaded.get(b"umad_release_port")?,
                open_port: *loaded.get(b"umad_open_port")?,
                close_port: *loaded.get(b"umad_close_port")?,
                register: *loaded.get(b"umad_register")?,
                get_mad: *loaded.get(b"umad_get_mad")?,
                get_mad_addr: *loaded.get(b"umad_get_mad_addr")?,
                get_issm_path: *loaded.get(b"umad_get_issm_path")?,
                set_addr: *loaded.get(b"umad_set_addr")?,
                set_pkey: *loaded.get(b"umad_set_pkey")?,
                send: *loaded.get(b"umad_send")?,
                recv: *loaded.get(b"umad_recv")?,
                status: *loaded.get(b"umad_status")?,
                _loaded: loaded,
            })
        }
    }
}
