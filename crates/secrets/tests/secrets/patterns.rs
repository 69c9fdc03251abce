use regex_lite::Regex;
use toprope_secrets::Pattern;

#[test]
fn the_prefilter_never_changes_an_answer() {
    let pieces = [
        "a", "b", "ab", "B", "é", " ", "|", "(", ")", "(?:", "(?i)", "(?x)", "(?i:", "*", "+", "?",
        "{0}", "{2}", "{0,1}", "[ab]", "[^a]", ".", r"\b", r"\.", r"\x61", r"\s", "^", "$", "#",
        "]",
    ];
    let rng = &mut fastrand::Rng::with_seed(5);
    let mut matches = 0;
    for _ in 0..20_000 {
        let source: String = (0..rng.usize(1..7)).map(|_| rng.choice(pieces).unwrap()).collect();
        let Ok(regex) = Regex::new(&source) else {
            assert!(Pattern::new(&source).is_err());
            continue;
        };
        let pattern = Pattern::new(&source).unwrap();
        for _ in 0..8 {
            let letters = ['a', 'b', 'A', 'B', 'é', ' ', '.', '#', ']'];
            let text: String = (0..rng.usize(..7)).map(|_| rng.choice(letters).unwrap()).collect();
            assert_eq!(pattern.is_match(&text), regex.is_match(&text), "/{source}/ on {text:?}");
            matches += usize::from(regex.is_match(&text));
        }
    }
    assert!(matches > 10_000);
}
