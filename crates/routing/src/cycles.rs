//! One shortest cycle from each tangle of a directed graph.

use std::collections::{HashMap, VecDeque};

const UNSEEN: usize = usize::MAX;

/// `edges[n]` lists the successors of `n`. Each cycle starts at its lowest vertex.
pub fn cycles(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let component = components(edges);
    let mut done = vec![false; edges.len()];
    let mut found = Vec::new();
    for start in 0..edges.len() {
        if !std::mem::replace(&mut done[component[start]], true) {
            found.extend(shortest(edges, &component, start));
        }
    }
    found
}

fn shortest(edges: &[Vec<usize>], component: &[usize], start: usize) -> Option<Vec<usize>> {
    let (mut before, mut queue) = (HashMap::new(), VecDeque::from([start]));
    while let Some(at) = queue.pop_front() {
        for &next in edges[at].iter().filter(|&&next| component[next] == component[start]) {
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
fn components(edges: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut low, mut component) =
        (vec![UNSEEN; edges.len()], vec![0; edges.len()], vec![UNSEEN; edges.len()]);
    let (mut open, mut calls, mut counter) = (Vec::new(), Vec::new(), 0);
    for root in 0..edges.len() {
        calls.extend((order[root] == UNSEEN).then_some((root, 0)));
        while let Some((at, edge)) = calls.pop() {
            if edge == 0 {
                (order[at], low[at]) = (counter, counter);
                counter += 1;
                open.push(at);
            } else if component[edges[at][edge - 1]] == UNSEEN {
                low[at] = low[at].min(low[edges[at][edge - 1]]);
            }
            if let Some(&next) = edges[at].get(edge) {
                calls.push((at, edge + 1));
                calls.extend((order[next] == UNSEEN).then_some((next, 0)));
            } else if low[at] == order[at] {
                while let Some(member) = open.pop_if(|member| order[*member] >= order[at]) {
                    component[member] = at;
                }
            }
        }
    }
    component
}
