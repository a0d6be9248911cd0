//! Writes what a client applied, as a trace.

use std::f64::consts::{PI, TAU};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::motion::{Motion, Row};

#[derive(Debug)]
pub(super) struct Dump {
    path: PathBuf,
    file: File,
    rows: Vec<Row>,
}

impl Dump {
    /// Opens the file before the run, so that a bad path fails at once. What it holds stays until [`Dump::finish`].
    pub(super) fn create<'a>(path: &Path, inputs: impl Iterator<Item = &'a Path>) -> Result<Dump> {
        // Comparing opens both, which a pipe would not survive.
        for input in inputs.filter(|input| input.is_file() && path.is_file()) {
            let same = same_file::is_same_file(input, path).unwrap_or(false);
            ensure!(!same, "--dump {path:?} would overwrite an input; give it another name");
        }
        let file = File::options().write(true).create(true).truncate(false).open(path);
        let file = file.with_context(|| format!("cannot write the dump {path:?}"))?;
        Ok(Dump { path: path.into(), file, rows: Vec::new() })
    }

    pub(super) fn extend(&mut self, rows: Vec<Row>) {
        self.rows.extend(rows);
    }

    pub(super) fn finish(self, motion: &Motion) -> Result<()> {
        self.save(motion).with_context(|| format!("cannot write the dump {:?}", self.path))
    }

    fn save(&self, motion: &Motion) -> io::Result<()> {
        if self.file.metadata()?.is_file() {
            self.file.set_len(0)?;
        }
        if self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            let mut encoder = GzEncoder::new(&self.file, Compression::default());
            self.write(motion, &mut encoder)?;
            encoder.try_finish()
        } else {
            self.write(motion, &self.file)
        }
    }

    fn write(&self, motion: &Motion, out: impl Write) -> io::Result<()> {
        let mut table = csv::Writer::from_writer(out);
        table.write_record(["tick", "entity", "x", "y", "z", "yaw"])?;
        for row in &self.rows {
            table.write_field(motion.tick(row.step).to_string())?;
            table.write_field(motion.id(row.entity))?;
            for value in row.position {
                table.write_field(format!("{value:.2}"))?;
            }
            table.write_record([format!("{:.5}", (row.yaw + PI).rem_euclid(TAU) - PI)])?;
        }
        table.flush()
    }
}
