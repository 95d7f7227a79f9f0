//! Encodes, compresses and writes row groups on a thread of its own, while the next one is filled.

use std::io::Write;
use std::sync::mpsc::{Receiver, Sender};

use parquet::data_type::Int64Type;
use parquet::errors::ParquetError;
use parquet::file::writer::SerializedFileWriter;

use super::column::Values;

/// The values of a row group.
#[derive(Clone)]
pub struct Group {
    /// Whether each row has a time, and the nanoseconds and cycles of those that do.
    pub timed: Vec<i16>,
    pub times: [Vec<i64>; 2],
    pub stream: Values,
    pub event: Values,
    pub fields: Vec<Values>,
}

/// Writes each group that comes and sends it back empty.
pub fn write_all(
    file: &mut SerializedFileWriter<impl Write + Send>,
    full: Receiver<Group>,
    empty: Sender<Group>,
) -> Result<(), ParquetError> {
    for mut group in full {
        group.write(file)?;
        // After the last group, nobody waits for it.
        let _ = empty.send(group);
    }
    Ok(())
}

impl Group {
    fn write(&mut self, file: &mut SerializedFileWriter<impl Write + Send>) -> Result<(), ParquetError> {
        let descriptors = file.schema_descr().columns()[self.times.len()..].to_vec();
        let mut group = file.next_row_group()?;
        for times in &mut self.times {
            let mut column = group.next_column()?.expect("the schema starts with the times");
            column.typed::<Int64Type>().write_batch(times, Some(&self.timed), None)?;
            column.close()?;
            times.clear();
        }
        let columns = [&mut self.stream, &mut self.event].into_iter().chain(&mut self.fields);
        for (values, descriptor) in columns.zip(descriptors) {
            values.write(self.timed.len(), descriptor, &mut group)?;
        }
        group.close()?;
        self.timed.clear();
        Ok(())
    }
}
