//! A loaded model and its instances: the only unsafe code of the simulator.

use std::collections::HashMap;
use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::sync::Arc;
use std::{ptr, slice};

use libloading::Library;
use tracefab_hdl::{Core, Direction, Port};

use super::Error;
use super::build::{self, BuildOptions, Declaration};
use super::shell::{self, FLUSH_PIN};

/// A compiled Verilog module. Clones share it.
#[derive(Clone)]
pub struct Model(Arc<Loaded>);

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Model").finish_non_exhaustive()
    }
}

struct Loaded {
    new: unsafe extern "C" fn(c_int, *const c_char, *mut *mut u8) -> *mut c_void,
    eval: unsafe extern "C" fn(*mut c_void),
    dump: unsafe extern "C" fn(*mut c_void, u64),
    delete: unsafe extern "C" fn(*mut c_void),
    ports: Vec<Declaration>,
    pins: HashMap<String, Pin>,
    _library: Library,
}

/// A running copy of a [`Model`]. Its inputs start at 0, and its registers and memories at random values.
pub struct Instance {
    model: Model,
    handle: *mut c_void,
    ports: Vec<Storage>,
    has_waveform: bool,
}

impl std::fmt::Debug for Instance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Instance").field("has_waveform", &self.has_waveform).finish_non_exhaustive()
    }
}

/// A port of a [`Model`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pin(usize);

/// Where Verilator keeps a port: a little-endian number, which it requires to have no bit set above the port's width.
#[derive(Clone, Copy)]
struct Storage {
    address: *mut u8,
    bytes: usize,
    last_byte_mask: u8,
}

impl Model {
    /// Compiles module `top` of `verilog`, unless the user's cache folder has it already.
    pub fn build(verilog: &str, top: &str, options: BuildOptions) -> Result<Self, Error> {
        Self::load(&build::cached_model(verilog, top, options)?, str::to_owned)
    }

    /// Compiles a generated core whose module is `name`, whatever its ports are called.
    pub fn of_core(core: &Core, name: &str, options: BuildOptions) -> Result<Self, Error> {
        let top = format!("around_{name}");
        let flush =
            Port { name: FLUSH_PIN.into(), bits: 1, direction: Direction::Input, comment: String::new(), clock: None };
        let ports: Vec<_> = core.ports.iter().cloned().chain(options.has_flush_pin.then_some(flush)).collect();
        let verilog = format!("{}\n{}", core.verilog, shell::verilog(&top, name, &ports));
        let names: HashMap<_, _> = ports.iter().enumerate().map(|(at, port)| (shell::pin_name(at), port)).collect();
        Self::load(&build::cached_model(&verilog, &top, options)?, |pin| names[pin].name.clone())
    }

    /// `pin_name` says what each port of the top module is to be called.
    fn load(folder: &Path, pin_name: impl Fn(&str) -> String) -> Result<Self, Error> {
        let ports = build::declarations(folder)?;
        let pins = ports.iter().enumerate().map(|(index, port)| (pin_name(&port.name), Pin(index))).collect();
        let path = folder.join(build::LIBRARY);
        // SAFETY: the library is harness.cpp, which gives these functions these signatures, and it stays loaded for as
        // long as they can be called.
        let load = || unsafe {
            let library = Library::new(&path)?;
            Ok(Loaded {
                new: *library.get("tracefab_new")?,
                eval: *library.get("tracefab_eval")?,
                dump: *library.get("tracefab_dump")?,
                delete: *library.get("tracefab_delete")?,
                ports,
                pins,
                _library: library,
            })
        };
        load().map(|loaded| Self(Arc::new(loaded))).map_err(|source| Error::Load { path, source })
    }

    /// Starts an instance. `waveform` names its VCD file, if the model was built to write one.
    pub fn instantiate(&self, seed: u64, waveform: Option<&Path>) -> Result<Instance, Error> {
        let path = waveform.unwrap_or(Path::new(""));
        let unwritable = || Error::Waveform(path.to_owned());
        let c_path = CString::new(path.as_os_str().as_encoded_bytes()).map_err(|_| unwritable())?;
        // Verilator takes seed 0 to mean one that is not repeatable.
        let seed = fastrand::Rng::with_seed(seed).i32(1..);
        let mut addresses = vec![ptr::null_mut(); self.0.ports.len()];
        // SAFETY: the harness writes one address for each declaration.
        let handle = unsafe { (self.0.new)(seed, c_path.as_ptr(), addresses.as_mut_ptr()) };
        if handle.is_null() {
            return Err(unwritable());
        }
        let mut ports = Vec::new();
        for (port, address) in self.0.ports.iter().zip(addresses) {
            let bytes = port.bits.div_ceil(8) as usize;
            if port.is_input {
                // SAFETY: no port's storage is shorter than its bits.
                unsafe { address.write_bytes(0, bytes) };
            }
            ports.push(Storage { address, bytes, last_byte_mask: u8::MAX >> (port.bits.wrapping_neg() % 8) });
        }
        Ok(Instance { model: self.clone(), handle, ports, has_waveform: waveform.is_some() })
    }
}

impl Instance {
    /// The port of this name.
    pub fn pin(&self, name: &str) -> Result<Pin, Error> {
        self.model.0.pins.get(name).copied().ok_or_else(|| Error::NoSuchPort(name.to_owned()))
    }

    /// The port's value, lowest byte first.
    #[inline]
    pub fn read(&self, pin: Pin) -> &[u8] {
        let port = self.ports[pin.0];
        // SAFETY: the storage lives as long as the instance and changes only through `&mut self`.
        unsafe { slice::from_raw_parts(port.address, port.bytes) }
    }

    /// The low 64 bits of the port.
    #[inline]
    pub fn get(&self, pin: Pin) -> u64 {
        self.read(pin).iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte))
    }

    /// Sets an input from bytes, lowest first, cut or zero-extended to its width.
    #[inline]
    pub fn write(&mut self, pin: Pin, value: &[u8]) {
        let port = self.ports[pin.0];
        // SAFETY: as in `read`, and `&mut self` excludes other references.
        let storage = unsafe { slice::from_raw_parts_mut(port.address, port.bytes) };
        for (index, byte) in storage.iter_mut().enumerate() {
            *byte = value.get(index).copied().unwrap_or(0);
        }
        storage[port.bytes - 1] &= port.last_byte_mask;
    }

    /// Gives an input a value of at most 64 bits.
    #[inline]
    pub fn set(&mut self, pin: Pin, value: u64) {
        self.write(pin, &value.to_le_bytes());
    }

    /// Whether a one-bit port is high.
    #[inline]
    pub fn is_high(&self, pin: Pin) -> bool {
        self.read(pin)[0] != 0
    }

    /// Sets a one-bit input.
    #[inline]
    pub fn drive(&mut self, pin: Pin, high: bool) {
        // SAFETY: as in `write`; every port has at least one bit.
        unsafe { self.ports[pin.0].address.write(u8::from(high)) }
    }

    /// Lets the module react to its inputs.
    #[inline]
    pub fn eval(&mut self) {
        // SAFETY: the handle is live until `drop`.
        unsafe { (self.model.0.eval)(self.handle) }
    }

    /// Whether it writes its signals to a file.
    pub fn has_waveform(&self) -> bool {
        self.has_waveform
    }

    /// Adds the present values to the waveform. Times must increase.
    pub fn dump(&mut self, picoseconds: u64) {
        // SAFETY: as in `eval`.
        unsafe { (self.model.0.dump)(self.handle, picoseconds) }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: this is the handle's last use.
        unsafe { (self.model.0.delete)(self.handle) }
    }
}
