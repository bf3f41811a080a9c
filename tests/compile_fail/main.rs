//! Each file in `cases/` compiles, and stops compiling when its line marked `wrong` is switched on.
//!
//! That shows which line is at fault without reading the compiler's words. A `// says:` comment
//! gives words of segue's own that the error must have.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

fn check(project: &Path, args: &[&str]) -> Output {
    Command::new(env!("CARGO"))
        .args(["check", "--offline", "--quiet", "--target-dir", "target"])
        .args(args)
        .current_dir(project)
        .output()
        .unwrap()
}

#[test]
fn each_forbidden_use_is_refused() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compile_fail");
    let cases: Vec<_> = fs::read_dir(root.join("tests/compile_fail/cases"))
        .unwrap()
        .map(|case| case.unwrap().path())
        .collect();
    assert!(!cases.is_empty());

    let mut manifest = format!(
        "[workspace]\n[package]\nname = 'cases'\nedition = '2024'\n[features]\nwrong = []\n\
         [dependencies]\nsegue.path = {root:?}\nsegue.features = ['save']\n"
    );
    for case in &cases {
        manifest += &format!("[[bin]]\nname = {:?}\npath = {case:?}\n", case.file_stem().unwrap());
    }
    fs::create_dir_all(&project).unwrap();
    fs::write(project.join("Cargo.toml"), manifest).unwrap();
    fs::copy(root.join("Cargo.lock"), project.join("Cargo.lock")).unwrap();

    let right = check(&project, &["--bins"]);
    assert!(right.status.success(), "{}", String::from_utf8_lossy(&right.stderr));
    for case in &cases {
        let name = case.file_stem().unwrap().to_str().unwrap();
        let wrong = check(&project, &["--features", "wrong", "--bin", name]);
        let errors = String::from_utf8_lossy(&wrong.stderr);
        assert!(
            !wrong.status.success() && errors.contains(&format!("{name}.rs:")),
            "{name} compiled:\n{errors}"
        );
        for words in fs::read_to_string(case)
            .unwrap()
            .lines()
            .filter_map(|line| line.strip_prefix("// says: "))
        {
            assert!(errors.contains(words), "{name} does not say {words:?}:\n{errors}");
        }
    }
}
