#include <math.h>

#include "fdrl.h"

#define ONE (1 << FDRL_FORECAST_BITS)

static int32_t clamped(int32_t value, int32_t low, int32_t high) {
    return value < low ? low : value > high ? high : value;
}

/* Forecasting. Right shifts of negative numbers are taken to round down, as GCC and Clang define them. */

static int32_t scaled(int32_t product, int shift) { return (product + (1 << shift >> 1)) >> shift; }

static void reset(fdrl_filter *filter, int32_t prior, int32_t samples) {
    *filter = (fdrl_filter){
        .forecast = prior, .mean = prior, .fast = prior, .seen = samples, .gain = ONE / 4, .blend = ONE / 2};
}

static void observe(fdrl_filter *f, int32_t sample) {
    const int bits = FDRL_FORECAST_BITS, step = bits + 3;
    const int32_t error = sample - f->forecast, surprise = sample - f->fast;
    f->seen = clamped(f->seen + 1, 1, 32);
    /* ONE makes the dividend positive, so that the division rounds down. */
    f->mean += (2 * (sample - f->mean + ONE * f->seen) + f->seen) / (2 * f->seen) - ONE;
    f->gain = clamped(f->gain + scaled(error * scaled(f->blend * f->slope, bits - 2), step + 2), ONE / 32,
                      ONE * 3 / 4);
    f->blend = clamped(f->blend + scaled(error * (f->fast - f->mean), step - 1), 0, ONE);
    f->slope = clamped(scaled((ONE - f->gain) * f->slope, bits) + (surprise >> 2), -ONE, ONE);
    f->fast += scaled(f->gain * surprise, bits);
    f->forecast = f->mean + scaled(f->blend * (f->fast - f->mean), bits);
}

static void count_packet(fdrl_node *node) {
    const int32_t periods = (int32_t)((node->status.now_s - node->counted_s) / node->period_s);
    for (int32_t n = 0; n < periods && n < FDRL_BUSY_PACKETS; n++) {
        observe(&node->traffic, clamped(node->routed, 0, FDRL_BUSY_PACKETS) * ONE / FDRL_BUSY_PACKETS);
        node->routed = 0;
    }
    node->counted_s += periods * node->period_s;
    node->routed++;
}

/* Batteries */

static double own_level(const fdrl_node *node) {
    if (isinf(node->status.battery)) return INFINITY;
    return fmin(node->status.battery, (FDRL_ON_MAINS - 1) * FDRL_LEVEL_STEP) + node->status.idle_drain;
}

static double price(const fdrl_node *node, double level) {
    if (isinf(level)) return 0;
    const double ending = fmin(fmax(1 - (node->lowest - node->status.idle_drain) / FDRL_LAST_CHARGE, 0), 1);
    return exp(-FDRL_STEEPNESS * (1 + FDRL_SHARPENING * ending) * fmax(level - node->lowest, 0));
}

static void gossip(fdrl_node *node, double level, double reported_s) {
    if (level <= node->lowest || node->status.now_s - node->lowest_s > FDRL_GOSSIP_BEACONS * FDRL_BEACON_S) {
        node->lowest = level;
        node->lowest_s = reported_s;
    }
}

/* Features and the cost of a hop */

static int32_t quantised(double number, int scale, int32_t most) {
    return (int32_t)floor(fmin(fmax(number * (1 << scale) + 0.5, -most - 1), most));
}

static int32_t fresh_queue(const fdrl_node *node, const fdrl_neighbour *other) {
    return node->status.now_s - other->advert_s < FDRL_QUEUE_MEMORY_S ? other->queue : 0;
}

static double own_cost(const fdrl_node *node, int failures) {
    return FDRL_LATENCY_WEIGHT + FDRL_ENERGY_WEIGHT * node->price + FDRL_DELIVERY_WEIGHT * failures;
}

static double attempt_cost(const fdrl_node *node, const fdrl_neighbour *other, int failures) {
    return own_cost(node, failures) + FDRL_ENERGY_WEIGHT * other->price;
}

static void describe(const fdrl_node *node, const fdrl_neighbour *other, int failures, int8_t *row) {
    const double etx = other->etx, own = own_cost(node, failures), cost = attempt_cost(node, other, failures);
    const double forecast_etx = (double)ONE / clamped(other->link.forecast, ONE / 16, ONE);
    const double staleness = fmin((node->status.now_s - other->heard_s) / FDRL_STALE_S, 1);
    const double news_age = fmin((node->status.now_s - other->advert_s) / FDRL_STALE_S, 1);
    const double fragility = fmin(fmax(1 - other->margin_db / FDRL_SAFE_MARGIN_DB, 0), 1);
    const double features[FDRL_INPUTS] = {
        (etx - 1) / 8,
        own,
        cost - own,
        (etx - 1) * cost / 2,
        fresh_queue(node, other) / 8.0,
        (forecast_etx - etx) * cost / 2,
        staleness * fragility * cost,
        news_age * (1 + (double)node->traffic.forecast / ONE) * other->price,
    };
    for (int n = 0; n < FDRL_INPUTS; n++)
        row[n] = (int8_t)quantised(features[n], FDRL_FEATURE_SCALE, INT8_MAX);
}

static double reward(const fdrl_node *node, const fdrl_neighbour *other, int attempts, bool acked,
                     size_t ack_bytes) {
    const double charged =
        FDRL_SURPRISE_WEIGHT * attempts + (1 - FDRL_SURPRISE_WEIGHT) * node->expected * acked;
    return -(charged * attempt_cost(node, other, node->failures) +
             FDRL_QUEUE_WEIGHT * fresh_queue(node, other) +
             FDRL_DELIVERY_WEIGHT * (other->queue >= node->queue_limit) +
             FDRL_OVERHEAD_WEIGHT * (double)ack_bytes);
}

static int32_t onward(int32_t value) { return (int32_t)rint(FDRL_DISCOUNT * value); }

/* Adverts */

static void put_word(uint8_t *to, int32_t word) {
    to[0] = (uint8_t)word;
    to[1] = (uint8_t)((uint32_t)word >> 8);
}

static int32_t get_word(const uint8_t *from) { return from[0] | from[1] << 8; }

static void put_level(const fdrl_node *node, uint8_t *to, double level) {
    put_word(to, isinf(level) ? FDRL_ON_MAINS
                              : (int32_t)fmax(rint((level - node->status.idle_drain) / FDRL_LEVEL_STEP), 0));
}

static double get_level(const fdrl_node *node, const uint8_t *from) {
    return get_word(from) == FDRL_ON_MAINS ? INFINITY
                                           : get_word(from) * FDRL_LEVEL_STEP + node->status.idle_drain;
}

void fdrl_advertise(const fdrl_node *node, uint8_t *payload) {
    put_word(payload, (int32_t)ceil(node->status.rank / FDRL_RANK_STEP));
    put_word(payload + 2, node->value);
    put_level(node, payload + 4, own_level(node));
    payload[6] = (uint8_t)clamped(node->status.queue, 0, UINT8_MAX);
}

static void read_advert(fdrl_node *node, fdrl_neighbour *other, const uint8_t *payload) {
    other->rank = (float)(get_word(payload) * FDRL_RANK_STEP);
    other->value = (get_word(payload + 2) ^ 0x8000) - 0x8000;
    other->level = (float)get_level(node, payload + 4);
    other->queue = payload[6];
    other->advert_s = node->status.now_s;
    gossip(node, other->level, node->status.now_s);
}

static void take_note(const fdrl_node *node, fdrl_neighbour *other) {
    other->price = (float)price(node, other->level);
    if (other->link.seen <= FDRL_GUESS_SAMPLES)
        reset(&other->link, (int32_t)(ONE / fmax(other->etx, 1)), FDRL_GUESS_SAMPLES);
}

/* Routing */

void fdrl_start(fdrl_node *node, int32_t seed) {
    static const fedroute_layer shape[] = FDRL_SHAPE;
    static const int16_t masters[] = FDRL_MASTERS;
    node->pending = FDRL_NOBODY;
    node->counted_s = node->status.now_s;
    node->lowest = own_level(node);
    reset(&node->traffic, 0, 0);
    node->fault = fedroute_load(node->chip, sizeof shape / sizeof *shape, shape, masters);
    if (!node->fault)
        node->fault = fedroute_configure(node->chip, FDRL_RATE, FDRL_EXPLORE, FDRL_REPLAY, seed);
}

static int decide(fdrl_node *node, fdrl_neighbour *const *candidates, int count, bool act, int failures) {
    int8_t features[FEDROUTE_MAX_CANDIDATES][FDRL_INPUTS];
    int16_t values[FEDROUTE_MAX_CANDIDATES];
    fedroute_decision decision;
    node->price = price(node, own_level(node));
    if (!(count = clamped(count, 0, FEDROUTE_MAX_CANDIDATES))) return -1;
    for (int n = 0; n < count; n++) {
        describe(node, candidates[n], failures, features[n]);
        values[n] = (int16_t)onward(candidates[n]->value);
    }
    int status =
        fedroute_decide(node->chip, count, values, (const int8_t *)features, FDRL_INPUTS, act, &decision);
    if (status) node->fault = status;
    if (!status && !failures) node->value = decision.value;
    return status ? -1 : decision.chosen;
}

int fdrl_route(fdrl_node *node, fdrl_neighbour *const *candidates, int count, int failures) {
    count_packet(node);
    node->failures = failures;
    int chosen = decide(node, candidates, count, true, failures);
    node->pending = chosen < 0 ? FDRL_NOBODY : candidates[chosen]->address;
    if (chosen >= 0) node->expected = candidates[chosen]->etx;
    return chosen;
}

void fdrl_sent(fdrl_node *node, fdrl_neighbour *receiver, int attempts, bool acked, const uint8_t *ack,
               size_t length) {
    const bool decided = node->pending == receiver->address,
               advertised = acked && length >= FDRL_ADVERT_BYTES;
    node->pending = FDRL_NOBODY;
    if (acked) receiver->queue = 0;
    if (advertised) read_advert(node, receiver, ack);
    for (int left = attempts; left > 0; left--) observe(&receiver->link, acked && left == 1 ? ONE : 0);
    if (advertised) take_note(node, receiver);
    if (!decided) return;

    /* After a failed hop the packet is still here, so it is this node's own value that lies ahead. */
    int32_t target = onward(acked ? receiver->value : node->value);
    target -= quantised(reward(node, receiver, attempts, acked, length), FDRL_VALUE_SCALE, INT16_MAX);
    int status = fedroute_learn(node->chip, clamped(target, -INT16_MAX, INT16_MAX));
    if (status) node->fault = status;
}

/* Beacons */

void fdrl_beacon(fdrl_node *node, fdrl_neighbour *const *candidates, int count) {
    uint8_t payload[FDRL_BEACON_BYTES];
    decide(node, candidates, count, false, 0);
    gossip(node, own_level(node), node->status.now_s);
    fdrl_advertise(node, payload);
    put_level(node, payload + 7, node->lowest);
    payload[9] = (uint8_t)fmin(ceil((node->status.now_s - node->lowest_s) / FDRL_BEACON_S * 16), UINT8_MAX);
    payload[10] = (uint8_t)node->version;
    node->send(node->user, FDRL_BEACON, FDRL_BROADCAST, payload, FDRL_BEACON_BYTES - !node->version);
}

void fdrl_hear_beacon(fdrl_node *node, fdrl_neighbour *sender, const uint8_t *payload, size_t length) {
    const double now_s = node->status.now_s;
    if (length < FDRL_BEACON_BYTES - 1) return;
    read_advert(node, sender, payload);
    gossip(node, get_level(node, payload + 7), now_s - payload[9] * FDRL_BEACON_S / 16);
    take_note(node, sender);

    if (length < FDRL_BEACON_BYTES || now_s < node->asked_s + FDRL_LONGEST_TURN_S) return;
    const uint8_t ahead = (uint8_t)(payload[10] - node->version);
    const bool pioneer = (node->address + payload[10]) % FDRL_PIONEERS == 0;
    if (ahead == 1 && sender->price > node->price + FDRL_DEARER && !pioneer) return;
    const bool newer = (ahead > 0 && ahead < 0x80) || !node->version;
    if (newer && (sender->address == node->status.parent || sender->etx < FDRL_GOOD_ETX)) {
        node->asked_s = now_s;
        node->send(node->user, FDRL_REQUEST, sender->address, payload, 0);
    }
}
