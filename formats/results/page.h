/* The fixed parts of the HTML report. */
#pragma once

/* The style sheet, and the script that filters and pages the tables of leaves. */
extern const char page_style[], page_script[];
