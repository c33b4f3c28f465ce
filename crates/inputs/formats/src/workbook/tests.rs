use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::io::Write;
use zip::write::SimpleFileOptions;

const PLAN: &str = "from,from_port,to,to_port\nsw,7,gpu,1";

/// A sheet's cells as XML, from lines with commas.
fn sheet_data(text: &str) -> String {
    let cell = |text| format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#);
    let row = |line| {
        format!(
            "<row>{}</row>",
            str::split(line, ',').map(cell).collect::<String>()
        )
    };

    format!(
        "<sheetData>{}</sheetData>",
        text.lines().map(row).collect::<String>()
    )
}

/// Reads a workbook of one sheet.
fn read(state: &str, sheet: &str) -> Result<Option<Content>, Problem> {
    let book = format!(
        r#"<workbook><sheets><sheet name="A" state="{state}" r:id="a"/></sheets></workbook>"#
    );
    let links =
        r#"<Relationships><Relationship Id="a" Target="worksheets/a.xml"/></Relationships>"#;
    let sheet = format!("<worksheet>{sheet}</worksheet>");

    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in [
        ("xl/workbook.xml", book.as_str()),
        ("xl/_rels/workbook.xml.rels", links),
        ("xl/worksheets/a.xml", &sheet),
    ] {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    }

    workbook("book", &zip.finish().unwrap().into_inner())
}

fn content(sheet: &str) -> Content {
    read("visible", sheet).unwrap().unwrap()
}

fn refusal(sheet: &str) -> String {
    read("visible", sheet).err().unwrap().to_string()
}

#[test]
fn a_declared_range_costs_nothing() {
    let sheet = format!(
        r#"<dimension ref="A1:XFD1048576"/>{}<mergeCells><mergeCell ref="A2:XFD1048576"/></mergeCells>"#,
        sheet_data(PLAN)
    );

    assert_eq!(content(&sheet).cables.len(), 1);
}

#[test]
fn cells_far_apart_are_refused_at_the_limit() {
    let row = |number| format!(r#"<row><c r="XFD{number}"><v>1</v></c></row>"#);
    let rows: String = (1..1000).map(row).collect();

    assert!(refusal(&format!("<sheetData>{rows}</sheetData>")).contains("past 128 MiB"));
}

#[test]
fn a_hidden_sheet_is_not_read() {
    assert!(read("hidden", &sheet_data(PLAN)).unwrap().is_none());
}

#[test]
fn the_cause_is_kept_when_no_sheet_can_be_used() {
    let sheet = sheet_data("guid,port,XmitWait\n0xa0,1,5\n0xa0,1,6");

    assert!(refusal(&sheet).contains("no column gives their time"));
}

#[test]
fn a_wide_table_may_end_in_empty_cells() {
    let others: String = (0..100).map(|index| format!(",own{index}")).collect();
    let sheet = sheet_data(&format!("guid,port,XmitWait{others}\n0xa0,1,5"));

    assert_eq!(content(&sheet).problems, []);
}

/// A plan whose first cable is plain, and whose second row ends in these cells.
fn plan_ending_in(cells: &str) -> Content {
    let sheet = sheet_data(&format!("{PLAN}\nsw,8"));

    content(&sheet.replace("</row></sheetData>", &format!("{cells}</row></sheetData>")))
}

#[test]
fn a_formula_without_a_saved_value_is_no_spare_port() {
    for cell in [
        "<c><f>A1</f></c>",
        "<c><f>A1</f><v/></c>",
        r#"<c t="str"><f>A1</f></c>"#,
    ] {
        let problems = plan_ending_in(&cell.repeat(2)).problems;

        assert!(
            format!("{problems:?}").contains("no saved value"),
            "{problems:?}"
        );
    }
}

#[test]
fn a_formula_is_read_as_its_saved_value() {
    let spare = plan_ending_in(&r#"<c t="str"><f>A1</f><v></v></c>"#.repeat(2));
    let cabled = plan_ending_in(
        r#"<c t="str"><f>A1</f><v>cpu</v></c><c><f>A1</f><v>1</v></c><c><f>A1</f></c>"#,
    );

    assert_eq!(spare.problems, []);
    assert_eq!(spare.cables.len(), 1);
    assert_eq!(cabled.problems, []);
    assert_eq!(cabled.cables.len(), 2);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(16),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_merged_device_has_each_cable_beside_it(name in "sw[a-z0-9;\"é]{0,8}[0-9]", count in 1..20usize) {
        let mut text = format!("from,from_port,to,to_port\n{name}");
        for port in 1..=count {
            text += &format!(",{port},gpu{port},1\n");
        }
        let merge = format!(r#"<mergeCells><mergeCell ref="A2:A{}"/></mergeCells>"#, count + 1);

        let cables = content(&(sheet_data(&text) + &merge)).cables;

        prop_assert_eq!(cables.len(), count);
        prop_assert!(cables.iter().all(|cable| cable.ends[0].name() == name));
    }

    #[test]
    fn damage_never_multiplies_cables(place: prop::sample::Index, byte in 0..128u8) {
        let mut sheet = sheet_data(PLAN).into_bytes();
        *place.get_mut(&mut sheet) = byte;

        if let Ok(Some(content)) = read("visible", str::from_utf8(&sheet).unwrap()) {
            prop_assert!(content.cables.len() <= 1);
        }
    }
}
