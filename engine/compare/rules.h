/* A rules file: limits on metrics, by pattern of name. docs/compare.md describes it. */
#ifndef TSW_ENGINE_COMPARE_RULES_H
#define TSW_ENGINE_COMPARE_RULES_H

#include "engine/compare/figures.h"

typedef enum { TSW_MAX, TSW_MIN, TSW_MAX_INCREASE, TSW_MAX_DECREASE, TSW_LIMITS } tsw_limit_kind;
/* The keys of a rules file; the limits come first, in their own order. */
extern const char *const tsw_rule_keys[];

typedef struct {
    bool set;
    bool relative; /* a share of the baseline */
    double value;
} tsw_limit;

typedef enum { TSW_LIMITS_RULE, TSW_VANISHED_RULE, TSW_NOISE_RULE } tsw_rule_kind;

typedef struct {
    int line;
    tsw_rule_kind kind;
    tsw_metric metric;
    tsw_text title;    /* the section as written */
    tsw_text pattern;  /* empty for every name */
    bool has_category; /* otherwise it holds for work of every category */
    tsw_category category;
    tsw_limit limits[TSW_LIMITS];
    bool beyond_noise, optional, allow;
    unsigned keys_seen;
} tsw_gate_rule;

/* A zeroed one has no rules, and is safe to release. */
typedef struct {
    TSW_VEC(tsw_gate_rule) list;
    tsw_floors floors;
} tsw_rules;

/* With a NULL path, only sets the default floors. */
tsw_status tsw_rules_read(tsw_rules *rules, const char *path, tsw_strings *strings);
void tsw_rules_release(tsw_rules *rules);

/* A pattern matches its own text, and as in the shell any name but that of enclosing work, such as
 * main. */
bool tsw_rule_matches(const tsw_gate_rule *rule, const tsw_strings *strings,
                      const tsw_subject *subject);

#endif
