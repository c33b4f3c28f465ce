//! One shortest cycle from each tangle of a directed graph.

use std::collections::{HashMap, VecDeque};

const UNSEEN: usize = usize::MAX;

/// Each cycle starts at its lowest vertex. Successors are asked for and not stored: a large fabric has millions.
pub fn cycles<I: Iterator<Item = usize>>(
    vertices: usize,
    successors: impl Fn(usize) -> I,
) -> Vec<Vec<usize>> {
    let component = components(vertices, &successors);
    let mut done = vec![false; vertices];
    let mut found = Vec::new();
    for start in 0..vertices {
        if !std::mem::replace(&mut done[component[start]], true) {
            found.extend(shortest(&successors, &component, start));
        }
    }
    found
}

fn shortest<I: Iterator<Item = usize>>(
    successors: impl Fn(usize) -> I,
    component: &[usize],
    start: usize,
) -> Option<Vec<usize>> {
    let (mut before, mut queue) = (HashMap::new(), VecDeque::from([start]));
    while let Some(at) = queue.pop_front() {
        for next in successors(at).filter(|&next| component[next] == component[start]) {
            if next == start {
                let mut cycle: Vec<usize> =
                    std::iter::successors(Some(at), |vertex| before.get(vertex).copied()).collect();
                cycle.reverse();
                return Some(cycle);
            }
            before.entry(next).or_insert_with(|| {
                queue.push_back(next);
                at
            });
        }
    }
    None
}

/// Tarjan's strongly connected components, without recursion. Each is named by one of its vertices.
fn components<I: Iterator<Item = usize>>(
    vertices: usize,
    successors: impl Fn(usize) -> I,
) -> Vec<usize> {
    let (mut order, mut low, mut component) = (
        vec![UNSEEN; vertices],
        vec![0; vertices],
        vec![UNSEEN; vertices],
    );
    let (mut open, mut calls, mut counter) = (Vec::new(), Vec::new(), 0);
    for root in 0..vertices {
        calls.extend((order[root] == UNSEEN).then(|| (root, None::<usize>, successors(root))));
        while let Some((at, visited, mut rest)) = calls.pop() {
            match visited {
                None => {
                    (order[at], low[at]) = (counter, counter);
                    counter += 1;
                    open.push(at);
                }
                Some(last) if component[last] == UNSEEN => low[at] = low[at].min(low[last]),
                Some(_) => {}
            }
            if let Some(next) = rest.next() {
                calls.push((at, Some(next), rest));
                calls.extend((order[next] == UNSEEN).then(|| (next, None, successors(next))));
            } else if low[at] == order[at] {
                while let Some(member) = open.pop_if(|member| order[*member] >= order[at]) {
                    component[member] = at;
                }
            }
        }
    }
    component
}
