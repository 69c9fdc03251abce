use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use toprope_secrets::{find, redact};

use crate::{mint, minted};

/// A rule, and a template of what it must find. Text up to a `|` is context.
const FORMATS: &str = "
aws-access-key-id AKIA<b32 16>
aws-access-key-id ASIA<b32 16>
aws-secret-key aws_secret_access_key = |<b64 40>
aws-secret-key AWS_SECRET_KEY=|<b64 40>
aws-secret-key \"SecretAccessKey\": \"|<b64 40>
aws-bedrock-key ABSK<b64 130>==
aws-bedrock-key bedrock-api-key-<b64 400>
github-token ghp_<b62 36>
github-token gho_<b62 40>
github-fine-grained-token github_pat_<b62 22>_<b62 59>
github-installation-token ghs_<b62 36>
github-installation-token ghs_<digits 6>_eyJ<b64u 40>.<b64u 300>.<b64u 86>
openai-key sk-proj-<b64u 74>T3BlbkFJ<b64u 74>
openai-key sk-svcacct-<b64u 20>T3BlbkFJ<b64u 20>
openai-key sk-<b62 20>T3BlbkFJ<b62 20>
anthropic-key sk-ant-api03-<b64u 93>AA
anthropic-key sk-ant-admin01-<b64u 93>AA
anthropic-oauth-token sk-ant-oat01-<b64u 80>
anthropic-oauth-token sk-ant-ort01-<b64u 95>
slack-token xoxb-<digits 12>-<digits 13>-<b62 24>
slack-token xoxp-<digits 11>-<digits 11>-<digits 13>-<hex 32>
slack-token xapp-1-<b62 11>-<digits 13>-<hex 64>
slack-token xoxe.xoxb-1-<b62 164>
slack-token xoxe-1-<b62 146>
slack-token xoxd-<b64 90>
slack-webhook https://|hooks.slack.com/services/T<b32 8>/B<b32 10>/<b62 24>
google-api-key AIza<b64u 35>
google-gemini-key AQ.<b64u 50>
google-oauth-secret GOCSPX-<b64u 28>
google-oauth-token ya29.<b64u 160>
google-oauth-token 1//0<b64u 99>
gitlab-token glpat-<b64u 20>
gitlab-token glptt-<hex 40>
gitlab-token glrt-<b64u 40>.01.<b36 9>
azure-devops-token <b62 76>AZDO<b62 4>
azure-entra-secret <b62 3>8Q~<b64u 20>.~<b62 12>
azure-storage-key AccountName=a;|AccountKey=<b64 86>==
cloudflare-token cfut_<b62 40><hex 8>
digitalocean-token dop_v1_<hex 64>
stripe-key sk_live_<b62 24>
stripe-key rk_test_<b62 99>
stripe-webhook-secret whsec_<b64 32>
toprope-token trc_<hex 64>
npm-token npm_<b62 36>
pypi-token pypi-AgEIcHlwaS5vcmc<b64u 150>
crates-io-token cio<b62 32>
crates-io-token cio_tp_<b62 32>
rubygems-key rubygems_<hex 48>
docker-hub-token dckr_pat_<b64u 27>
hugging-face-token hf_<b62 34>
openrouter-key sk-or-v1-<hex 64>
groq-key gsk_<b62 52>
xai-key xai-<b62 80>
deepseek-key DEEPSEEK_KEY=|sk-<hex 32>
perplexity-key pplx-<b62 48>
replicate-token r8_<b64u 37>
together-key tgp_v1_<b64u 43>
nvidia-key nvapi-<b64u 64>
langsmith-key lsv2_pt_<hex 32>_<hex 10>
pinecone-key pcsk_<b62 5>_<b62 63>
tavily-key tvly-dev-<b62 32>
firecrawl-key fc-<hex 12>4<hex 3>a<hex 15>
supabase-key sbp_<hex 40>
supabase-key sb_secret_<b64u 31>
vercel-token vcp_<b62 56>
heroku-key HRKU-<b64u 60>
neon-key napi_<b62 64>
databricks-token dapi<hex 32>
databricks-token dapi<hex 32>-2
vault-token hvs.<b64u 95>
terraform-token <b62 14>.atlasv1.<b64u 67>
1password-token ops_eyJ<b64 300>
age-key AGE-SECRET-KEY-1<b32 58>
atlassian-token ATATT3<b64u 177>=<b32 8>
sendgrid-key SG.<b64u 22>.<b64u 43>
telegram-bot-token <digits 10>:AA<b64u 33>
telegram-bot-token https://api.telegram.org/bot|<digits 9>:A<b64u 34>
tailscale-key tskey-auth-<b62 12>CNTRL-<b62 33>
shopify-token shpat_<hex 32>
linear-key lin_api_<b62 40>
notion-token ntn_<digits 11><b62 35>
";

fn found(text: &str) -> Vec<(&'static str, &str)> {
    find(text.as_bytes()).into_iter().map(|it| (it.rule, &text[it.range])).collect()
}

#[test]
fn every_format_is_found_whole_wherever_it_stands() {
    let rng = &mut fastrand::Rng::with_seed(7);
    let frames = [
        ("", ""),
        ("key = \"", "\"\n"),
        ("é\0 ", ", é"),
        ("a\\n", "\\n"),
        ("%3D", "&b"),
        (" ", "."),
    ];
    for (rule, template) in FORMATS.lines().filter_map(|line| line.split_once(' ')) {
        let (context, template) = template.split_once('|').unwrap_or(("", template));
        for (before, after) in frames.iter().cycle().take(60) {
            let token = mint(template, rng);
            let text = format!("{before}{context}{token}{after}");
            assert_eq!(found(&text), [(rule, token.as_str())], "in {text}");
            assert!(!redact(&text).contains(&token[token.len() - 12..]), "in {text}");
        }
    }
}

#[test]
fn private_keys_need_a_body() {
    let marker = |edge: &str, label: &str| format!("-----{edge} {label}-----");
    for label in ["PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"]
    {
        let (begin, end) = (marker("BEGIN", label), marker("END", label));
        for line_break in ["\n", "\r\n", "\\n", " "] {
            let key = minted(&[&begin, "<b64 64>", "<b64 64>", "<b64 9>==", &end].join(line_break));
            assert_eq!(found(&format!("x = \"{key}\";")), [("private-key", key.as_str())]);
        }
        let cut_off = minted(&format!("{begin}\n<b64 64>\n<b64 30>"));
        assert_eq!(redact(&format!("echo '{cut_off}' > k")), "echo '[redacted]' > k");
        assert_eq!(found(&format!("pem.trim(\"{begin}\").trim(\"{end}\")")), []);
    }
    assert_eq!(found(&minted(&format!("{}\n<b64 64>", marker("BEGIN", "PUBLIC KEY")))), []);
}

#[test]
fn encoded_parts_are_checked() {
    let token =
        |first: &str, rest: &str| minted(&format!("{}{rest}", URL_SAFE_NO_PAD.encode(first)));
    let jwt = token(r#"{"alg":"HS256","typ":"JWT"}"#, ".<b64u 60>.<b64u 43>");
    assert_eq!(found(&jwt), [("jwt", jwt.as_str())]);
    assert_eq!(found(&token(r#"{"version":3}"#, ".<b64u 60>.<b64u 43>")), []);
    let discord = token("1098765432109876543", ".<b64u 6>.<b64u 38>");
    assert_eq!(found(&discord), [("discord-bot-token", discord.as_str())]);
    assert_eq!(found(&token("10 green bottles on", ".<b64u 6>.<b64u 38>")), []);
}

#[test]
fn an_aws_secret_is_known_by_the_id_beside_it() {
    let rules = |template| found(&minted(template)).iter().map(|it| it.0).collect::<Vec<_>>();
    assert_eq!(rules("ci,AKIA<b32 16>,<b64 40>\n"), ["aws-access-key-id", "aws-secret-key"]);
    assert_eq!(rules("ci,AKIA<b32 16>,<hex 40>\n"), ["aws-access-key-id"]);
    assert_eq!(rules("digest <b64 40>"), [""; 0]);
}

#[test]
fn only_a_real_looking_url_password_is_a_finding() {
    let password = minted("<b62 14>7");
    let url = format!("postgres://app:{password}@db.corp.net:5432/app");
    assert_eq!(found(&url), [("url-password", password.as_str())]);
    assert_eq!(found(&url.replace("db.corp.net", "localhost")), []);
    assert_eq!(found(&url.replace(&password, "${DB_PASSWORD}")), []);
    assert_eq!(found(&url.replace(&password, "password123")), []);
}

#[test]
fn samples_and_look_alikes_are_not_findings() {
    for template in [
        "AKIA<b32 9>EXAMPLE",
        &format!("ghp_{}", "x".repeat(36)),
        "ghp_<b62 35>",
        "task-<hex 32> deepseek",
        "sk-<hex 32>",
        "<b64 50>AKIA<b32 16><b64 50>",
        "sha512-<b64 20>/cio<b62 32>+<b64 20>",
        "pk_live_<b62 24>",
        "sk_live_connection",
        "fn r8_unorm_texture_format_is_supported_too()",
        "glpat-put-your-own-token-in-here",
        "npm_config_registry napi_create_reference hf_hub_download",
        "commit <hex 40> <hex 8>-<hex 4>-4<hex 3>-a<hex 3>-<hex 12>",
    ] {
        assert_eq!(found(&minted(template)), [], "in {template}");
    }
}

#[test]
fn any_bytes_give_ordered_places() {
    let pieces: Vec<&str> = FORMATS
        .split(['<', '>', ' ', '\n', '|'])
        .chain(["é", "\"", "'", "\\", "=", ":", "@", "://", " ", "\n", "-p", "mysql ", "curl -u "])
        .chain(["-----BEGIN ", "PRIVATE KEY", "-----", "token", "Authorization", "--password "])
        .collect();
    let rng = &mut fastrand::Rng::with_seed(3);
    for _ in 0..20_000 {
        let mut text = String::new();
        for _ in 0..rng.usize(..12) {
            let from = if rng.bool() { pieces.len() - 19 } else { 0 };
            text += pieces[rng.usize(from..pieces.len())];
            text += &mint(&format!("<b62 {}>", rng.usize(..2) * rng.usize(..45)), rng);
        }
        let findings = find(text.as_bytes());
        assert!(findings.is_sorted_by(|left, right| left.range.end <= right.range.start));
        let redacted = redact(&text);
        assert!(findings.iter().all(|it| !redacted.contains(&text[it.range.clone()])), "{text}");
    }
}
