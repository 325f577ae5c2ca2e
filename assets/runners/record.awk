# Stands in for a test program under `cargo test`, and records the environment that cargo gives it.
# A shell would drop names such as CARGO_BIN_EXE_my-tool.
BEGIN {
    file = ENVIRON["SPECDECK_RECORD"]
    printf "%s", ARGV[1] >> file
    for (name in ENVIRON) printf "\037%s=%s", name, ENVIRON[name] >> file
    printf "\036" >> file
}
