/* An example node: the router `fdrl` at its default settings, on the fedroute driver. C99; link with -lm.
 *
 * The network stack keeps the radio, the timers, each link's ETX and the ranks, and says which neighbours are
 * candidates. This code does the rest: adverts, features, decisions, learning and the rounds of FedAvg.
 * If the accelerator fails, the call does nothing more and `fault` keeps the driver's status.
 */
#ifndef FDRL_H
#define FDRL_H

#include "fdrl_settings.h"
#include "fedroute.h"

#define FDRL_ADVERT_BYTES 7
#define FDRL_BEACON_BYTES (FDRL_ADVERT_BYTES + 4)
#define FDRL_PARCEL_BYTES (2 * FDRL_PARAMETERS + 8)

/* Queues a control frame, if there is room. `address` may be FDRL_BROADCAST. */
typedef void (*fdrl_send)(void *user, int kind, int32_t address, const uint8_t *payload, size_t length);

typedef struct {
    int32_t forecast, mean, seen, fast, gain, blend, slope;
} fdrl_filter;

/* Zero it for a new neighbour. */
typedef struct {
    /* The stack keeps these four up to date. */
    int32_t address;
    float etx;
    double heard_s;  /* When a beacon or an ACK last came from it. */
    float margin_db; /* How far above the noise its last beacon, or ACK of a data frame, was. */

    float rank, level, price;
    int32_t value, queue;
    double advert_s;
    fdrl_filter link;
} fdrl_neighbour;

typedef struct {
    int32_t bits, length, source;
    uint8_t data[FDRL_PARCEL_BYTES];
} fdrl_parcel;

/* Set by the stack before each call. */
typedef struct {
    double now_s;      /* Since the network started. */
    double battery;    /* What is left, as a share of the network's usual battery. INFINITY on mains power. */
    double idle_drain; /* The share that a node would have used by now if it never sent or received. */
    double rank;       /* The ETX of the best way to a sink. */
    int32_t parent;    /* The address that gives the rank, or FDRL_NOBODY. */
    int32_t queue;     /* Data packets held. */
    int32_t room;      /* For more control frames. */
} fdrl_status;

typedef struct {
    fdrl_status status;
    int32_t address, queue_limit;
    bool is_sink;
    double period_s; /* Between a node's readings. */
    fedroute_chip *chip;
    fdrl_send send;
    void *user;

    int fault;
    int32_t value, pending, failures, routed;
    float expected; /* The ETX of the hop on its way. */
    double price, lowest, lowest_s, counted_s;
    fdrl_filter traffic;

    int32_t version;
    bool uploading, merged;
    double asked_s;
    fdrl_parcel inbox, outbox, model;
    int16_t codes[FDRL_PARAMETERS];
} fdrl_node;

/* Zero the node and set its fields up to `user` first. Loads the model that it is deployed with. */
void fdrl_start(fdrl_node *node, int32_t seed);

/* The index of the candidate to send a packet to, or -1. `failures` of its hops from here have failed. */
int fdrl_route(fdrl_node *node, fdrl_neighbour *const *candidates, int count, int failures);
/* After each data frame that went on air, with the payload of its ACK. */
void fdrl_sent(fdrl_node *node, fdrl_neighbour *receiver, int attempts, bool acked, const uint8_t *ack,
               size_t length);
/* Writes FDRL_ADVERT_BYTES, for an ACK. */
void fdrl_advertise(const fdrl_node *node, uint8_t *payload);

/* Broadcasts a beacon. The candidates are those of a new packet. */
void fdrl_beacon(fdrl_node *node, fdrl_neighbour *const *candidates, int count);
void fdrl_hear_beacon(fdrl_node *node, fdrl_neighbour *sender, const uint8_t *payload, size_t length);

/* Call at each multiple of FDRL_ROUND_S, with a random number from 0 to 1. Returns the seconds until its
 * turn. */
double fdrl_open_round(fdrl_node *node, double random);
void fdrl_take_turn(fdrl_node *node);
/* Any control frame but a beacon. */
void fdrl_receive(fdrl_node *node, int kind, int32_t sender, const uint8_t *payload, size_t length);

#endif
