//! Writes each block of Rust in the manual to a file of its own, named for its page and its place there: `calls_0.rs`.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../README.md");
    println!("cargo::rerun-if-changed=../docs");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    let mut pages = vec![PathBuf::from("../README.md")];
    for entry in fs::read_dir("../docs")? {
        pages.push(entry?.path());
    }
    // The tutorial's blocks are one program, which is run as an example of statecast-net.
    pages.retain(|page| page.extension().is_some_and(|ending| ending == "md") && !page.ends_with("tutorial.md"));

    let mut names = String::new();
    for page in pages {
        let stem = page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().replace('-', "_");
        for (index, rest) in fs::read_to_string(&page)?.split("```rust").skip(1).enumerate() {
            let (code, _) = rest.split_once("```").ok_or_else(|| format!("a block in {page:?} does not end"))?;
            fs::write(out.join(format!("{stem}_{index}.rs")), format!("{{{code}}}"))?;
            names += &format!("let _ = {stem}_{index};\n");
        }
    }
    Ok(fs::write(out.join("names.rs"), format!("{{{names}}}"))?)
}
