//! Links the hook statically on Linux, however the package is built or installed.
//!
//! Loading shared libraries and relocating them takes longer than all that the hook does for an
//! ordinary call. `+crt-static` cannot be set for one program, or by a package at all, so this
//! puts linker scripts that name the static archives ahead of the shared libraries.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const SHARED_LIBRARIES: [&str; 7] = ["c", "m", "dl", "pthread", "rt", "util", "gcc_s"];
const ARCHIVES: [&str; 4] = ["libc.a", "libm.a", "libgcc_eh.a", "libgcc.a"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    let is_native_glibc =
        variable("TARGET").ends_with("-linux-gnu") && variable("TARGET") == variable("HOST");
    if !is_native_glibc || variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        return Ok(());
    }
    let Some(archives) = ARCHIVES.into_iter().map(find_archive).collect::<Option<Vec<_>>>() else {
        println!("cargo::warning=without a static glibc, toprope-hook starts more slowly");
        return Ok(());
    };
    let folder = PathBuf::from(variable("OUT_DIR"));
    for library in SHARED_LIBRARIES {
        fs::write(
            folder.join(format!("lib{library}.so")),
            format!("GROUP({})\n", archives.join(" ")),
        )?;
    }
    for argument in [&format!("-L{}", folder.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bin=toprope-hook={argument}");
    }
    Ok(())
}

/// The quoted path at which the C compiler finds an archive.
fn find_archive(name: &str) -> Option<String> {
    #[expect(clippy::disallowed_methods, reason = "only the compiler knows where its archives are")]
    let mut compiler = Command::new(env::var_os("RUSTC_LINKER").unwrap_or("cc".into()));
    let path =
        String::from_utf8(compiler.arg(format!("-print-file-name={name}")).output().ok()?.stdout)
            .ok()?;
    Path::new(path.trim()).is_absolute().then(|| format!("\"{}\"", path.trim()))
}
