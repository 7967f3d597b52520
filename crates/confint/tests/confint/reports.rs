use confint::Report;

use super::*;

#[test]
fn names_stay_text_in_every_form() {
    let mut lines = study_lines();
    lines[0] = lines[0].replacen("x,z", "<script>,=1+1", 1);
    let fit = confint::fit(text(&lines.join("\n")), "y ~ `<script>` + `=1+1`", &Options::default())
        .unwrap();
    for markup in
        [fit.page().html(), fit.forests()[0].svg(), fit.histograms(|_| true).unwrap().svg()]
    {
        assert!(markup.contains("&lt;script&gt;") && !markup.contains("<script"));
    }
    assert!(
        fit.csv().contains("\n'=1+1,")
            && fit.draws_csv().starts_with("(Intercept),<script>,'=1+1\n")
    );
    assert_eq!(fit.draws_csv().lines().count(), 1001);
}

#[test]
fn every_form_says_which_level_is_the_event() {
    let fit = study("h ~ z", &by(Method::Hessian));
    assert_eq!(serde_json::to_value(&fit).unwrap()["event"], "h == \"v\"");
    assert!(fit.page().to_string().contains("h == \"v\"") && fit.csv().contains("h == \"\"v\"\""));
}

#[test]
fn json_spells_out_infinities_and_absences() {
    let json = serde_json::to_value(study("won ~ vip", &by(Method::Hessian))).unwrap();
    let vip = &json["coefficients"][1];
    assert!(
        vip["estimate"] == "inf"
            && vip["status"] == "separated"
            && vip.get("lower").unwrap().is_null()
    );
}
