//! libibverbs, loaded at run time, and the ownership of what it makes.

#![allow(unsafe_code)]

use super::error::VerbsError;
use super::ffi::*;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::OnceLock;

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        /// The library's exported functions.
        pub struct Library {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            _loaded: libloading::Library,
        }

        impl Library {
            fn load(file: &str) -> Result<Library, libloading::Error> {
                // SAFETY: The library's initialisers are harmless, the signatures are the header's,
                // and the functions are kept with the library that holds them.
                unsafe {
                    let loaded = libloading::Library::new(file)?;
                    Ok(Library {
                        $($name: *loaded.get(stringify!($name).as_bytes())?,)*
                        _loaded: loaded,
                    })
                }
            }
        }
    };
}

functions! {
    ibv_get_device_list(*mut c_int) -> *mut *mut c_void;
    ibv_free_device_list(*mut *mut c_void);
    ibv_get_device_name(*mut c_void) -> *const c_char;
    ibv_open_device(*mut c_void) -> *mut ibv_context;
    ibv_close_device(*mut ibv_context) -> c_int;
    ibv_query_device(*mut ibv_context, *mut ibv_device_attr) -> c_int;
    ibv_query_port(*mut ibv_context, u8, *mut ibv_port_attr) -> c_int;
    ibv_alloc_pd(*mut ibv_context) -> *mut c_void;
    ibv_dealloc_pd(*mut c_void) -> c_int;
    ibv_reg_mr_iova2(*mut c_void, *mut c_void, usize, u64, u32) -> *mut ibv_mr;
    ibv_dereg_mr(*mut ibv_mr) -> c_int;
    ibv_create_comp_channel(*mut ibv_context) -> *mut ibv_comp_channel;
    ibv_destroy_comp_channel(*mut ibv_comp_channel) -> c_int;
    ibv_create_cq(*mut ibv_context, c_int, *mut c_void, *mut ibv_comp_channel, c_int) -> *mut ibv_cq;
    ibv_destroy_cq(*mut ibv_cq) -> c_int;
    ibv_get_cq_event(*mut ibv_comp_channel, *mut *mut ibv_cq, *mut *mut c_void) -> c_int;
    ibv_ack_cq_events(*mut ibv_cq, u32);
    ibv_create_qp(*mut c_void, *mut ibv_qp_init_attr) -> *mut ibv_qp;
    ibv_modify_qp(*mut ibv_qp, *mut ibv_qp_attr, u32) -> c_int;
    ibv_destroy_qp(*mut ibv_qp) -> c_int;
    ibv_wc_status_str(u32) -> *const c_char;
}

impl Library {
    /// The library, which stays loaded from the first call on.
    pub fn get() -> Result<&'static Library, VerbsError> {
        static LIBRARY: OnceLock<Result<Library, String>> = OnceLock::new();

        let loaded = LIBRARY
            .get_or_init(|| Library::load("libibverbs.so.1").map_err(|error| error.to_string()));
        loaded
            .as_ref()
            .map_err(|reason| VerbsError::NoLibrary(reason.clone()))
    }

    /// The devices that the library has a driver for.
    pub fn device_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        self.visit_devices(|name, _| names.push(name.to_owned()));
        names
    }

    pub fn open(&self, device: &str) -> Result<Owned<ibv_context>, VerbsError> {
        let mut context = Err(VerbsError::NoDevice);

        self.visit_devices(|name, handle| {
            if name == device {
                // SAFETY: The handle is valid during the visit, and the context outlives the list.
                let opened =
                    unsafe { Owned::new((self.ibv_open_device)(handle), self.ibv_close_device) };
                context = opened.ok_or_else(|| VerbsError::last(device, "open the device"));
            }
        });

        context
    }

    pub fn query_device(&self, context: &Owned<ibv_context>) -> Option<ibv_device_attr> {
        let mut attributes = ibv_device_attr::default();
        // SAFETY: The context is open, and the structure is whole.
        let status = unsafe { (self.ibv_query_device)(context.pointer(), &mut attributes) };
        (status == 0).then_some(attributes)
    }

    pub fn query_port(&self, context: &Owned<ibv_context>, port: u8) -> Option<ibv_port_attr> {
        let mut attributes = ibv_port_attr::default();
        // SAFETY: The context is open, and the structure is larger than the library's.
        let status = unsafe { (self.ibv_query_port)(context.pointer(), port, &mut attributes) };
        (status == 0).then_some(attributes)
    }

    pub fn status_text(&self, status: u32) -> String {
        // SAFETY: The library returns a static string for any number.
        let text = unsafe { CStr::from_ptr((self.ibv_wc_status_str)(status)) };
        text.to_string_lossy().into_owned()
    }

    fn visit_devices(&self, mut visit: impl FnMut(&str, *mut c_void)) {
        let mut count = 0;

        // SAFETY: The list holds `count` devices, each with a name, until it is freed.
        unsafe {
            let list = (self.ibv_get_device_list)(&mut count);
            if list.is_null() {
                return;
            }

            for &device in std::slice::from_raw_parts(list, count as usize) {
                let name = CStr::from_ptr((self.ibv_get_device_name)(device));
                visit(&name.to_string_lossy(), device);
            }
            (self.ibv_free_device_list)(list);
        }
    }
}

/// An object of the library's, which is destroyed on drop.
pub struct Owned<T> {
    pointer: *mut T,
    destroy: unsafe extern "C" fn(*mut T) -> c_int,
}

// SAFETY: libibverbs' objects may be used from any thread.
unsafe impl<T> Send for Owned<T> {}
// SAFETY: They also do their own locking.
unsafe impl<T> Sync for Owned<T> {}

impl<T> Owned<T> {
    /// Returns `None` for a null pointer.
    ///
    /// # Safety
    /// `destroy` must suit the object, and the result must be dropped before what it was made from.
    pub unsafe fn new(
        pointer: *mut T,
        destroy: unsafe extern "C" fn(*mut T) -> c_int,
    ) -> Option<Self> {
        if pointer.is_null() {
            return None;
        }
        Some(Owned { pointer, destroy })
    }

    pub fn pointer(&self) -> *mut T {
        self.pointer
    }

    /// The fields that are declared, none of which the library changes.
    pub fn fields(&self) -> &T {
        // SAFETY: The object lives as long as `self`.
        unsafe { &*self.pointer }
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: `new` was promised this.
        let status = unsafe { (self.destroy)(self.pointer) };
        if status != 0 {
            tracing::warn!(status, "an RDMA resource could not be freed");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_or_wrong_library_is_one_line_with_the_remedy() {
        for file in ["libibverbs-absent.so.1", "libc.so.6"] {
            let reason = Library::load(file).err().unwrap().to_string();
            let line = VerbsError::NoLibrary(reason).to_string();

            assert!(
                line.contains("install rdma-core") && !line.contains('\n'),
                "{line}"
            );
        }
    }
}
