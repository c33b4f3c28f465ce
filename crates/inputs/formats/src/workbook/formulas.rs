//! The formulas of a workbook that were saved without a value, as programs write them.
//!
//! The library gives such a cell as empty, just like a formula whose value is an empty text.

use super::Fallible;
use quick_xml::events::{BytesStart, Event};
use std::collections::{BTreeSet, HashMap};
use std::io::{BufReader, Cursor};

/// What stands in the CSV for a formula without a value.
pub const UNSAVED: &str = "#UNSAVED!";

/// The XML files of a workbook.
pub struct Members<'a> {
    archive: zip::ZipArchive<Cursor<&'a [u8]>>,
    /// The path of each sheet, in the workbook's order.
    sheets: Vec<String>,
}

impl<'a> Members<'a> {
    pub fn open(bytes: &'a [u8]) -> Fallible<Members<'a>> {
        let mut members = Members {
            archive: zip::ZipArchive::new(Cursor::new(bytes))?,
            sheets: Vec::new(),
        };

        let mut targets = HashMap::new();
        members.visit("xl/_rels/workbook.xml.rels", |element| {
            targets.insert(attribute(element, "Id"), attribute(element, "Target"));
        })?;

        let mut sheets = Vec::new();
        members.visit("xl/workbook.xml", |element| {
            if element.local_name().as_ref() == b"sheet" {
                let target = targets.get(&attribute(element, "id"));
                let path = target.map_or("", |path| path.trim_start_matches('/'));
                sheets.push(format!("xl/{}", path.trim_start_matches("xl/")));
            }
        })?;

        members.sheets = sheets;
        Ok(members)
    }

    /// The cells of a sheet that have a formula and no saved text, counted from 1 as they come.
    pub fn formulas_without_text(&mut self, sheet: usize) -> Fallible<BTreeSet<usize>> {
        let path = self.sheets.get(sheet).cloned().unwrap_or_default();
        let mut cells = BTreeSet::new();
        let mut cell = 0;
        let mut is_text = false;

        self.visit(&path, |element| match element.local_name().as_ref() {
            b"c" => {
                cell += 1;
                is_text = attribute(element, "t") == "str";
            }
            b"f" => {
                cells.insert(cell);
            }
            b"v" if is_text => {
                cells.remove(&cell);
            }
            _ => {}
        })?;

        Ok(cells)
    }

    /// Shows each element of a member, up to the end of a sheet's cells.
    fn visit(&mut self, path: &str, mut see: impl FnMut(&BytesStart)) -> Fallible<()> {
        let found = self
            .archive
            .file_names()
            .find(|name| name.eq_ignore_ascii_case(path));
        let name = found.ok_or("a part of it is missing")?.to_owned();

        let mut reader =
            quick_xml::Reader::from_reader(BufReader::new(self.archive.by_name(&name)?));
        reader.config_mut().check_end_names = false;
        let mut buffer = Vec::new();

        loop {
            match reader.read_event_into(&mut buffer)? {
                Event::Start(element) | Event::Empty(element) => see(&element),
                Event::End(element) if element.local_name().as_ref() == b"sheetData" => break,
                Event::Eof => break,
                _ => {}
            }
            buffer.clear();
        }

        Ok(())
    }
}

/// An attribute's value, or an empty text.
fn attribute(element: &BytesStart, name: &str) -> String {
    let mut attributes = element.attributes();
    attributes.with_checks(false);

    let mut sound = attributes.map_while(Result::ok);
    let found = sound.find(|own| own.key.local_name().as_ref() == name.as_bytes());
    found.map_or(String::new(), |own| {
        String::from_utf8_lossy(&own.value).into()
    })
}
