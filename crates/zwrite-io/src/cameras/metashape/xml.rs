//! The values in an XML document's elements, with the line of any fault.

use std::str::FromStr;

use roxmltree::Node;

use crate::error::{Fault, Parsed};
use crate::text::Scanner;

/// The elements called `name` directly under a node.
pub(super) fn children<'a>(node: Node<'a, 'a>, name: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children().filter(move |child| child.has_tag_name(name))
}

pub(super) fn child<'a>(node: Node<'a, 'a>, name: &'static str) -> Option<Node<'a, 'a>> {
    children(node, name).next()
}

/// A fault in an element.
pub(super) fn fault_in(node: Node, cause: impl std::fmt::Display) -> Fault {
    let line = node.document().text_pos_at(node.range().start).row as usize;
    Fault { line: Some(line), cause: format!("<{}>: {cause}", node.tag_name().name()) }
}

/// An element's text, which must be `N` numbers.
pub(super) fn numbers<const N: usize>(node: Node) -> Parsed<[f64; N]> {
    let text = Scanner::new(node.text().unwrap_or_default().as_bytes());
    text.only_numbers().map_err(|_| fault_in(node, format!("it must hold {N} numbers, with decimal points")))
}

/// The numbers in the child called `name`, if there is one.
pub(super) fn numbers_in<const N: usize>(node: Node, name: &'static str) -> Parsed<Option<[f64; N]>> {
    child(node, name).map(numbers).transpose()
}

/// An attribute that must be there, as a number.
pub(super) fn attribute<T: FromStr>(node: Node, name: &str) -> Parsed<T> {
    let value = node.attribute(name).and_then(|text| text.trim().parse().ok());
    value.ok_or_else(|| fault_in(node, format!("its {name} is missing, or is not the number that it should be")))
}
