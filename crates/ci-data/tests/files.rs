//! Untidy files give the tidy file's design, or an error that names the cause.

use ci_data::polars::prelude::*;
use ci_data::{Blueprint, Decimal, Formula, ReadOptions, Result, Roles, Sample, Table};

type Design = (Vec<String>, Vec<f64>);

fn design_of(table: &Table, formula: &str) -> Result<Design> {
    let sample = Sample::new(table, &Formula::parse(formula)?, &Roles::default())?;
    let blueprint = Blueprint::learn(&sample, false)?;
    let x = blueprint.matrix(&sample.rows)?;
    Ok((
        blueprint.names(),
        (0..x.columns())
            .flat_map(|j| x.column(j).to_vec())
            .chain(sample.response()?.values)
            .collect(),
    ))
}

fn design(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Design> {
    design_of(&Table::from_bytes(bytes, options)?, "y ~ .")
}

/// Whole numbers, until a decimal in the last row.
fn tidy(rows: usize) -> String {
    let row =
        |i: usize| format!("{},{},{}.25\n", 1000 + i * 7 % 13, ["Zürich", "Bern"][i % 2], i % 5);
    format!("x,city,y\n{}1001.5,Bern,3.25\n", (0..rows).map(row).collect::<String>())
}

/// Short files are read line by line and long ones in parallel, so each test takes both.
const SIZES: [usize; 2] = [10, 1000];

#[test]
fn untidy_forms_give_the_same_design() {
    for clean in SIZES.map(tidy) {
        let german = clean.replace(',', ";").replace('.', ",");
        let utf16 = format!("\u{feff}{}", clean.replace(',', "\t"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let forms: [Vec<u8>; 14] = [
            format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
            clean.replace('\n', "\r").into(),
            german.replace("\n10", "\n1.0").into(),
            format!("sep=;\n{german}").chars().map(|c| c as u8).collect(),
            utf16,
            format!("Sales, weekly\n\nExported:,today\n{clean}").into(),
            format!("Sales,,\n,,\n{clean},,\n\n").into(),
            clean.replace("3.25\n", "3.25\n\n , , \n").into(),
            clean.replace(',', " , ").into(),
            clean.replace('\n', ",\n").into(),
            clean.replace("5\n", "5,\n").into(),
            clean.replace("\n10", "\n\"$1,0").replace(",Z", "\",Z").replace(",B", "\",B").into(),
            clean.replacen('ü', "u\u{308}", 1).into(),
            format!("{clean}NA,Bern,1\n1,NA,1\n#n/a,Bern,1\n1,Bern,\nNaN,Bern,1").into(),
        ];
        let wanted = design(clean, &ReadOptions::default()).unwrap();
        assert_eq!(wanted.0, ["(Intercept)", "x", "city[Zürich]"]);
        for (k, form) in forms.into_iter().enumerate() {
            assert!(design(form, &ReadOptions::default()).unwrap() == wanted, "form {k}");
        }
    }
}

#[test]
fn faults_are_named() {
    for rows in SIZES {
        let (row, line) = (format!("row {}", rows + 2), format!("line {}", rows + 3));
        let endings = [
            ("4O,Bern,1\n", ["`x` is \"4O\"", &row]),
            ("inf,Bern,1\n", ["infinite", &row]),
            ("1,bern,1\n", ["\"Bern\" elsewhere", &row]),
            ("1,Bern,1,5\n", ["4 fields", &line]),
            ("1,\"Bern,1\n2,Bern,2\n", ["never closed", &line]),
            (",Total,99\n", ["totals", "delete"]),
        ];
        for (ending, words) in endings {
            let message =
                design(tidy(rows) + ending, &ReadOptions::default()).unwrap_err().to_string();
            assert!(words.iter().all(|word| message.contains(word)), "{message}");
        }
    }
    let counted = |count: usize, cell: &str| {
        format!(
            "id,y\n{}",
            (0..count).map(|i| format!("{cell}{i},{}\n", i % 3)).collect::<String>()
        )
    };
    let files = [
        (counted(20, ""), "only numbers the rows"),
        (",y\n4,1\n9,2\n".into(), "only numbers the rows"),
        (counted(30, "A"), "identifier"),
        (counted(1001, "A"), "limit of 1000"),
        ("x,x,y\n1,2,3\n".into(), "two columns"),
        ("1.5,2\n3,4\n".into(), "add a header"),
        (String::new(), "no rows"),
    ];
    for (file, words) in files {
        let message = design(file, &ReadOptions::default()).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn an_ambiguous_mark_needs_its_option() {
    let file = "x;y\n1.200;1\n2.500;2\n";
    assert!(design(file, &ReadOptions::default()).unwrap_err().to_string().contains("--decimal"));
    let first = |decimal| {
        design(file, &ReadOptions { decimal: Some(decimal), ..ReadOptions::default() }).unwrap().1
            [2]
    };
    assert_eq!([first(Decimal::Point), first(Decimal::Comma)], [1.2, 1200.0]);
}

#[test]
fn a_blank_is_the_reference_only_when_it_is_commonest() {
    let names = |file: &str, na: &[&str]| {
        design(
            file,
            &ReadOptions {
                na: na.iter().map(|na| na.to_string()).collect(),
                ..ReadOptions::default()
            },
        )
        .unwrap()
        .0
    };
    assert_eq!(names("g,y\n,1\n,2\nb,3\na,4\n", &[])[1..], ["g[a]", "g[b]"]);
    assert_eq!(names("g,y\n,1\nb,2\nb,3\na,4\n", &[])[1..], ["g[b]", "g[(blank)]"]);
    assert_eq!(names("g,y\n,1\n,2\nb,3\na,4\n?,5\n", &["", "?"])[1..], ["g[b]"]);
}

#[test]
fn typed_files_give_the_same_design() {
    let wanted = design(
        "small,price,flag,g,y\n1,1.25,1,b,1\n3,2.5,0,,2\n2,4,1,b,4\n",
        &ReadOptions::default(),
    )
    .unwrap();
    let cast = |name: &str, values: Series, dtype| {
        values.cast(&dtype).unwrap().with_name(name.into()).into_column()
    };
    let mut frame = DataFrame::new_infer_height(vec![
        cast("small", [1, 3, 2].into_iter().collect(), DataType::Int8),
        cast("price", [1.25, 2.5, 4.0].into_iter().collect(), DataType::Decimal(9, 2)),
        Column::new("flag".into(), [true, false, true]),
        cast(
            "g",
            Series::new("".into(), [Some("b"), None, Some("b")]),
            DataType::from_categories(Categories::global()),
        ),
        cast("day", [1, 2, 3].into_iter().collect(), DataType::Date),
        Column::new("tags".into(), vec![Series::new("".into(), [1]); 3]),
        Column::new("__index_level_0__".into(), [7, 2, 5]),
        Column::new("y".into(), [1.0_f32, 2.0, 4.0]),
    ])
    .unwrap();
    let (mut parquet, mut arrow) = (Vec::new(), Vec::new());
    ParquetWriter::new(&mut parquet).finish(&mut frame).unwrap();
    IpcWriter::new(&mut arrow).finish(&mut frame).unwrap();
    for bytes in [parquet, arrow] {
        assert!(Table::from_bytes(&bytes[..bytes.len() / 2], &ReadOptions::default()).is_err());
        assert_eq!(
            design_of(
                &Table::from_bytes(bytes, &ReadOptions::default()).unwrap(),
                "y ~ . - day - tags"
            )
            .unwrap(),
            wanted
        );
    }
}

#[test]
fn a_wide_file_in_many_row_groups_keeps_its_order() {
    let column = |j: i32| {
        Column::new(format!("x{j}").into(), (0..50).map(|i| i * i % 31 + j).collect::<Vec<_>>())
    };
    let mut frame = DataFrame::new(50, (0..101).map(column).collect()).unwrap();
    let wanted = design_of(&frame.clone().into(), "x0 ~ .").unwrap();
    let (mut parquet, mut arrow) = (Vec::new(), Vec::new());
    ParquetWriter::new(&mut parquet).with_row_group_size(Some(7)).finish(&mut frame).unwrap();
    IpcWriter::new(&mut arrow).finish(&mut frame).unwrap();
    for bytes in [parquet, arrow] {
        let table = Table::from_bytes(bytes, &ReadOptions::default()).unwrap();
        assert_eq!(design_of(&table, "x0 ~ .").unwrap(), wanted);
    }
}

/// The workbook has a sheet of notes, and one with a title over the table below.
#[test]
fn a_workbook_needs_its_sheet_named_only_if_there_are_two() {
    let book = include_bytes!("two-sheets.xlsx");
    assert!(design(book, &ReadOptions::default()).unwrap_err().to_string().contains("--sheet"));
    let wanted =
        design("x,city,y\n1.5,Bern,1\n2,Zürich,3\n4,Bern,2\n", &ReadOptions::default()).unwrap();
    for sheet in ["Sales", "2"] {
        assert_eq!(
            design(book, &ReadOptions { sheet: Some(sheet.into()), ..ReadOptions::default() })
                .unwrap(),
            wanted
        );
    }
}

/// The odd line comes after the first piece that a thread takes.
#[test]
fn every_cell_of_a_long_file_is_kept() {
    let late = [
        ("NA,b,7", ["NA", "b", "7"]),
        ("\"2.5\",\"a, \"\"b\"\"\",7", ["2.5", "a, \"b\"", "7"]),
        ("1,5\" pipe,7", ["1", "5\" pipe", "7"]),
        ("1,\"two\nlines\",7", ["1", "two\nlines", "7"]),
        ("1,b,007", ["1", "b", "007"]),
        ("1,b,12345678901234567", ["1", "b", "12345678901234567"]),
        (",b", ["", "b", ""]),
    ];
    for (ending, (line, cells)) in ["\n", "\r\n"].into_iter().flat_map(|end| late.map(|l| (end, l)))
    {
        let row = |i: usize| match i {
            30_000 => cells.map(String::from),
            _ => [format!("{}.5", i % 9), format!("Zürich{}", i % 3), i.to_string()],
        };
        let written = |i: usize| match i {
            30_000 => format!("{line}{ending}"),
            _ if i % 7000 == 500 => format!("{ending} ,,{ending}{}{ending}", row(i).join(",")),
            _ => row(i).join(",") + ending,
        };
        let file = format!("x,city,id{ending}{}", (0..40_000).map(written).collect::<String>());
        let table = Table::from_bytes(file, &ReadOptions::default()).unwrap();
        for (j, name) in ["x", "city", "id"].into_iter().enumerate() {
            let found = table.cells(name).unwrap().into_iter().map(Option::unwrap_or_default);
            assert!(found.eq((0..40_000).map(|i| row(i)[j].clone())), "{name} with {line}");
        }
    }
}

#[test]
fn columns_that_are_not_wanted_keep_their_names() {
    let mut frame =
        df!("a" => [1, 2, 4], "b" => [5, 3, 1], "c" => [2, 2, 3], "y" => [1, 0, 7]).unwrap();
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("wanted.parquet");
    ParquetWriter::new(std::fs::File::create(&path).unwrap()).finish(&mut frame).unwrap();
    let read = |wanted| Table::read_columns(&path, &ReadOptions::default(), Some(wanted)).unwrap();
    let table = read(&["y", "c"]);
    assert_eq!(design_of(&table, "y ~ c").unwrap(), design_of(&frame.into(), "y ~ c").unwrap());
    let message = design_of(&table, "y ~ b").unwrap_err().to_string();
    assert!(message.contains("`b` was not among the columns that were read"), "{message}");
    assert_eq!(read(&[]).height(), 3);
}
