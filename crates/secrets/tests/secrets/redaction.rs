use std::borrow::Cow;

use toprope_secrets::{Pattern, is_secret_variable, redact, redact_with};

use crate::minted;

/// Each `«…»` must be masked, and nothing else.
const CARRIERS: &str = r#"
curl -H "Authorization: Bearer «abc.def»" https://example.com
curl -H 'authorization: «Digest a=1, b=2»' -H 'X-Api-Key: «abc123»' example.com
curl -H "PRIVATE-TOKEN: «abc123»" -H "Cookie: «id=1; theme=2»" example.com
curl -sS -u dev:«hunter2» example.com
curl --user="dev:«two words»" example.com
curl -udev:«hunter2» example.com
curl "https://example.com/?api_key=«abc123»&page=2"
curl -d '{"user":"dev","password":"«hun ter2»"}' example.com
curl -d "{\"clientSecret\": \"«hunter2»\"}" example.com
git clone https://dev:«p@ss»@example.com/repo.git
psql postgres://app:«hunter2»@localhost/app
redis-cli -u redis://:«hunter2»@localhost
tool login --password «hunter2» --verbose
tool --db-password="«two words»" --token=«abc» --api-key '«abc»'
mysql -u root -p«hunter2» app
sh -c "/usr/bin/mysqldump -p'«hunter2»' app"
sshpass -p «hunter2» ssh -p 2222 host
docker login -u dev -p «hunter2» registry.example.com
echo «hunter2» | docker login -u dev --password-stdin
echo '«hunter2»' | sudo -S ls
redis-cli -a «hunter2» ping
openssl rsa -passin «pass:hunter2» -in a
cargo login «abc123»
npm config set //registry.example.com/:_authToken «abc123»
aws configure set aws_secret_access_key «abc123»
gh secret set NAME --body "«abc123»"
GITHUB_TOKEN=«abc123» PGPASSWORD='«é ü»' make
export DB_PASS="«a\"b»"; ls
docker run -e MYSQL_ROOT_PASSWORD=«hunter2» -p 3306:3306 mysql
kubectl create secret generic a --from-literal=password=«hunter2»
psql -c "ALTER USER app WITH PASSWORD '«hunter2»'"
  password: «hunter2»
API_KEY_PROD = "«abc123»"
sqlcmd "Server=a;Password=«hunter2»;Database=b"
echo machine example.com login dev password «hunter2»
"#;

const ORDINARY: &str = r#"
git commit -m "Fix the password reset and token refresh"
git commit -m "Set the token expiry, and login with password hashing"
grep -rn "password=" src && grep 'token:' a.yaml
mkdir -p build && docker run -u 1000:1000 -p 80:80 nginx
mysql -u root -p app
mysql -e 'select 1'; mkdir -pv a
curl -H "Authorization: Bearer $TOKEN" -u "$USER:$PASSWORD" https://example.com:8080/a@b
TOKEN=$(cat file) SECRET="$(rm -rf build)" PASSWORD=`cat file` make
TOKEN= make MAX_TOKENS=100 --max-tokens 5 --password-file path --no-password app
echo ${TOKEN:-none} $PWD && git push -u origin HEAD:main
let token = lexer.next(); fn check(password: String, token: Token) -> Token::Eof
if password == other || token != other
ssh git@example.com:team/repo.git && sort --key 2 && cargo test auth::token::expiry
docker login --password-stdin registry.example.com
sed -n 1,20p src/token.rs:10
"#;

#[test]
fn what_a_command_line_carries_is_masked() {
    for line in CARRIERS.lines() {
        let pieces = line.split(['«', '»']).enumerate();
        let masked: String =
            pieces.map(|(index, it)| if index % 2 == 0 { it } else { "[redacted]" }).collect();
        assert_eq!(redact(&line.replace(['«', '»'], "")), masked);
        assert_eq!(redact(&masked), masked);
    }
}

#[test]
fn ordinary_commands_are_left_alone() {
    for line in ORDINARY.lines() {
        assert!(matches!(redact(line), Cow::Borrowed(_)), "{}", redact(line));
    }
}

#[test]
fn overlapping_matches_leave_nothing_behind() {
    let patterns = [Pattern::new(r"corp-\w{4}").unwrap(), Pattern::new("z*").unwrap()];
    let text = minted("use corp-ghp_<hex 36> and corp-abcd");
    assert_eq!(redact_with(&text, &patterns), "use [redacted] and [redacted]");
}

#[test]
fn variables_are_judged_by_name_or_value() {
    for name in
        "GITHUB_TOKEN DB_PASSWORD AWS_SECRET_ACCESS_KEY OPENAI_API_KEY PGPASSWORD MYSQL_PWD \
        SECRET_KEY_BASE npm_config__authToken GH_PAT SMTP_PASS API_KEY_2 token DATADOG_KEY"
            .split_whitespace()
    {
        assert!(is_secret_variable(name, ""), "{name}");
    }
    for name in "SSH_AUTH_SOCK PWD OLDPWD PATH TOKENIZERS_PARALLELISM MAX_TOKENS GIT_ASKPASS KEY \
        TOKEN_URL PASSWORD_STORE_DIR GOOGLE_APPLICATION_CREDENTIALS CACHE_KEY GPG_KEY XAUTHORITY \
        GIT_AUTHOR_NAME GIT_CONFIG_KEY_0 SSH_PUBLIC_KEY PASS DATABASE_URL"
        .split_whitespace()
    {
        assert!(!is_secret_variable(name, ""), "{name}");
    }
    assert!(is_secret_variable("ANYTHING", &minted("ghp_<b62 36>")));
    assert!(is_secret_variable("DATABASE_URL", "postgres://app:hunter2@db/app"));
    assert!(!is_secret_variable("DATABASE_URL", "postgres://localhost/app"));
    assert!(!is_secret_variable("SEND_TOKEN", "false"));
}
