#include "diagnose.h"

#include <stdio.h>

const Option OPTION_CHECK = {"--check", NULL, NULL,
                             "compare the results of every pass, and of the machine code",
                             OPTION_ONCE};
const Option OPTION_FIND_NAN = {"--find-nan", NULL, NULL,
                                "find the operation and row behind a NaN or infinite result",
                                OPTION_ONCE};
const Option OPTION_PROFILE = {"--profile", NULL, NULL, "time each kernel", OPTION_ONCE};

typedef suffice_error *Inquiry(suffice_function *, const suffice_request *, suffice_report **);

/* Returns whether the report names a culprit. */
static bool report_if_asked(const Program *program, const suffice_request *request,
                            const Option *option, Inquiry *inquire) {
    if (!option_given(program->line, option))
        return false;
    if (option_given(program->line, &OPTION_STATS))
        usage_error(program->line, "%s needs the rows, and cannot be used with --stats",
                    option->name);
    suffice_report *report;
    check(inquire(program->function, request, &report));
    (void)fputs(report->text, stderr);
    bool has_culprit = report->culprit != NULL;
    suffice_report_free(report);
    return has_culprit;
}

void diagnose(const Program *program, const suffice_request *request) {
    if (report_if_asked(program, request, &OPTION_CHECK, suffice_check))
        die("the check failed, which is a fault in Suffice");
    report_if_asked(program, request, &OPTION_FIND_NAN, suffice_find_nan);
    report_if_asked(program, request, &OPTION_PROFILE, suffice_profile);
}
