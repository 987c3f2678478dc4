/* What is known of every element of a value. Facts are worked out as each node is made. */
#ifndef IR_FACTS_H
#define IR_FACTS_H

typedef struct Node Node;

typedef enum {
    FACT_POSITIVE = 1 << 0,
} Fact;

typedef struct {
    unsigned known; /* Fact bits */
} Facts;

/* From a complete node whose operands have their facts. */
Facts facts_infer(const Node *node);
/* The name in dumps of bit number `bit`, or NULL past the last. */
const char *fact_name(int bit);

#endif
