#include "tests/support/report.h"

#define FAULTS "$PROGRAMS/rates --test counts_faults"
#define BOOTS "$PROGRAMS/rates --test counts_boots"

Test(profile, flags_beat_the_configuration_which_beats_the_test)
{
    expect_json(run_json(0, BOOTS), "runs", "50");
    shell_write("backtick.yaml", "\xef\xbb\xbf# as saved on Windows\r\nruns: 7\r\nseed: 9\r\n");
    shell_write("other.yaml", "mode: plain\n");
    expect_json(run_json(0, BOOTS), "runs", "7");
    expect_json(run_json(0, BOOTS " --runs 3"), "runs", "3");
    expect_json(run_json(0, BOOTS " --runs 3"), "seed", "'9'");
    expect_json(run_json(0, BOOTS " --config other.yaml"), "runs", "1");
    expect_json(run_json(0, BOOTS " --config other.yaml --mode fuzz"), "runs", "50");
    expect_json(run_json(0, BOOTS " --config none"), "runs", "50");
}

Test(profile, the_shipped_ones_work_by_name)
{
    expect_json(run_json(0, BOOTS " --config quick"), "runs", "1000");
    expect_json(run_json(1, "$PROGRAMS/searches --test two_causes --config ci --mode exhaustive"),
                "runs", "5");
    cr_assert(!json_equal(json_object_get(run_json(0, BOOTS " --config soak --runs 1"), "seed"),
                          json_object_get(run_json(0, BOOTS " --config soak --runs 1"), "seed")));
}

Test(profile, rates_reach_the_search)
{
    cr_assert(json_object_size(json_object_get(run_json(0, FAULTS), "outcomes")) > 2);
    shell_write("backtick.yaml", "rates: {fault: 20%}\n");
    expect_json(run_json(0, FAULTS), "outcomes", "{'20%':50}");
    expect_json(run_json(0, FAULTS " --rate fault=1"), "outcomes", "{'100%':50}");
    cr_assert(json_object_size(json_object_get(run_json(0, BOOTS), "outcomes")) == 2);
    expect_json(run_json(0, BOOTS " --rate crash=1 --rate restart=1"), "outcomes",
                "{'rebooted':50}");
    json_t *test = run_json(0, BOOTS " --rate crash=0");
    expect_json(test, "outcomes", "{'steady':50}");
    expect_json(test, "held_fixed",
                "['memory accesses not explored (build with --races)','no stalls offered','the "
                "rate of crash is 0']");
}

Test(profile, the_repeat_command_carries_what_the_run_depends_on)
{
    shell_write("backtick.yaml", "tactic: pct\nrates: {fault: 0.3}\nlimits: {ticks: 500}\n");
    shell_expect(1, "backtick run $PROGRAMS/rates --test fails_on_faults >report");
    expect_contains(shell_read("report"), " --tactic pct --limit ticks=500 --rate fault=0.3 ");
    shell_write("backtick.yaml", "rates: {fault: 0}\n");
    shell_expect(1, "eval \"$(sed -n 's/^  repeat: //p' report)\"");
    shell_expect(
        0, "backtick diff .backtick/1/fails_on_faults.btrace .backtick/2/fails_on_faults.btrace");
}

Test(profile, a_tactic_changes_the_schedule)
{
    shell_expect(
        0, "for tactic in uniform pct; do backtick run $PROGRAMS/rates --test fails_on_faults "
           "--rate fault=0 --runs 1 --record --tactic $tactic || exit; done");
    shell_expect(1, "backtick diff .backtick/1/*.btrace .backtick/2/*.btrace");
}

Test(profile, a_script_has_its_own)
{
    shell_write("backtick.yaml", "runs: 2\nrates: {fault: 0}\n");
    shell_expect(0, "mkdir scripts");
    shell_write("scripts/heavy.conf", "runs: 4\nrates: {fault: 0.5}\n");
    shell_write("scripts/a.yaml", "backtick: 1\ntest: counts_faults\nconfig: heavy.conf\n");
    shell_write("scripts/b.yaml",
                "backtick: 1\ntest: counts_faults\nconfig: {rates: {fault: 1}}\n");
    expect_json(run_json(0, "$PROGRAMS/rates --script scripts/a.yaml"), "outcomes",
                "{'0%':1,'50%':4}");
    expect_json(run_json(0, "$PROGRAMS/rates --script scripts/b.yaml"), "outcomes",
                "{'0%':1,'100%':2}");
}

Test(profile, a_mistake_is_named_with_its_line)
{
    static const char *const cases[][2] = {
        {"run: 5\n", "the nearest is 'runs'"},
        {"runs: 0\n", "backtick.yaml:1:7: runs: must be 1 or more"},
        {"mode: fuzz\ntime: soon\n", "backtick.yaml:2:7: time: 'soon'"},
        {"rates: {crash: 2}\n", "'2' is not a chance"},
        {"rates: {crash: nan}\n", "'nan' is not a chance"},
        {"rates:\n  crash: 0,5\n", "'0,5' is not a chance"},
        {"rates: {crashes: 0.1}\n", "the nearest is 'crash'"},
        {"limits: 5\n", "limits"},
        {"tactic: pcx\n", "the nearest is 'pct'"},
    };
    for (size_t at = 0; at < sizeof cases / sizeof cases[0]; at++) {
        shell_write("backtick.yaml", cases[at][0]);
        expect_contains(shell_expect(2, "backtick run " BOOTS).err, cases[at][1]);
    }
    expect_contains(shell_expect(2, "backtick run " BOOTS " --config quik").err,
                    "the nearest is 'quick'");
    expect_contains(shell_expect(2, "backtick run " BOOTS " --config gone.yaml").err,
                    "gone.yaml: No such");
}
