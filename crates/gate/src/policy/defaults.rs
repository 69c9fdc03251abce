//! The lists in the built-in policy.

pub const PROTECTED_BRANCHES: &[&str] = &["main", "master", "production", "release*"];

pub const NAMESPACE: &str = "agent/*";

#[rustfmt::skip]
pub const REGISTRIES: &[&str] = &[
    "registry.npmjs.org", "registry.npmjs.com", "registry.yarnpkg.com", "repo.yarnpkg.com",
    "jsr.io", "npm.jsr.io",
    "pypi.org", "pypi.python.org", "files.pythonhosted.org",
    "crates.io", "index.crates.io", "static.crates.io",
    "proxy.golang.org", "sum.golang.org",
    "rubygems.org", "index.rubygems.org",
    "repo.maven.apache.org", "repo1.maven.org", "maven.google.com", "plugins.gradle.org",
    "api.nuget.org", "packagist.org", "repo.packagist.org", "hex.pm", "repo.hex.pm", "pub.dev",
    "hackage.haskell.org", "cran.r-project.org", "cloud.r-project.org", "cdn.cocoapods.org",
    "conda.anaconda.org", "repo.anaconda.com", "formulae.brew.sh",
    "deb.debian.org", "security.debian.org", "archive.ubuntu.com", "*.archive.ubuntu.com",
    "security.ubuntu.com", "ports.ubuntu.com", "dl-cdn.alpinelinux.org",
    "mirrors.fedoraproject.org",
];

/// Names under which tools keep what they can make again. Only ignored paths are asked about.
#[rustfmt::skip]
pub fn is_build_output(name: &str) -> bool {
    let is_known = matches!(
        name,
        // Any language
        "build" | "_build" | ".build" | "builddir" | "dist" | "out" | "target" | "bin" | "obj"
        | "Debug" | "Release" | "cache" | ".cache" | "tmp" | ".tmp" | "temp" | ".temp" | "log"
        | "logs" | "coverage" | "lcov.info" | "coverage.xml" | "coverage.out" | "junit.xml"
        | "test-results" | "nohup.out" | "a.out" | "tags" | "TAGS" | ".DS_Store" | "Thumbs.db"
        | ".direnv" | "vendor" | "generated" | "__generated__"
        // JavaScript
        | "node_modules" | "bower_components" | ".pnpm-store" | ".npm" | ".next" | ".nuxt"
        | ".output" | ".svelte-kit" | ".astro" | ".angular" | ".vite" | ".turbo" | ".nx" | ".swc"
        | ".parcel-cache" | ".docusaurus" | ".expo" | ".nyc_output" | ".eslintcache"
        | ".stylelintcache" | ".sass-cache" | ".serverless" | "storybook-static"
        | "playwright-report" | "next-env.d.ts"
        // Python
        | "__pycache__" | "__pypackages__" | ".venv" | "venv" | ".tox" | ".nox" | ".eggs"
        | ".pytest_cache" | ".mypy_cache" | ".ruff_cache" | ".pytype" | ".pyre" | ".hypothesis"
        | ".ipynb_checkpoints" | ".coverage" | "htmlcov" | "wheelhouse" | "sdist" | ".pixi"
        // C, C++ and their build systems
        | "CMakeFiles" | "CMakeCache.txt" | "cmake_install.cmake" | "compile_commands.json"
        | "autom4te.cache" | "config.status" | ".deps" | ".libs" | ".ccache" | "buck-out"
        // Others
        | ".gradle" | ".kotlin" | ".cxx" | ".bloop" | ".metals" | ".bsp" | ".cpcache"
        | "DerivedData" | "Pods" | ".dart_tool" | "deps" | ".elixir_ls" | "elm-stuff"
        | ".stack-work" | "dist-newstyle" | "zig-cache" | ".zig-cache" | "zig-out" | "_site"
        | ".jekyll-cache" | ".terraform" | ".terragrunt-cache" | "cdk.out" | ".aws-sam"
        | "TestResults" | ".phpunit.cache" | ".phpunit.result.cache"
    );
    let has_known_extension = matches!(
        name.rsplit_once('.').map(|(_, extension)| extension),
        Some(
            "pyc" | "pyo" | "pyd" | "egg-info" | "dist-info" | "egg" | "whl" | "o" | "a" | "lo"
            | "la" | "so" | "dylib" | "dll" | "exe" | "dSYM" | "gcda" | "gcno" | "gcov" | "profraw"
            | "profdata" | "rlib" | "rmeta" | "class" | "beam" | "hi" | "elc" | "tsbuildinfo"
            | "log" | "tmp" | "pid" | "aux" | "toc" | "fls" | "fdb_latexmk"
        )
    );
    let prefixes = ["cmake-build-", "bazel-", "build-", "dist-", ".venv-", ".coverage."];
    let is_rotated_log = name.contains(".log.");
    is_known || has_known_extension || is_rotated_log || prefixes.iter().any(|it| name.starts_with(it))
}
