import type { FlowTable, SinkRule } from "../../flow/table.js";
import { anywhere, STAYS_IN_FOLDER, VIEW } from "../idioms.js";
import { PLAIN_ERB, RAILS_ERB } from "./templates.js";

/** The receiver of a handler. `$self` is that of a module, and `self` that of a file's top level. */
const HANDLER = "{ActionController.*,*Controller,Sinatra.*,Grape.API,$self,self,<template>}";
const MODEL = "{ActiveRecord.Base,ApplicationRecord}";
const FINDS = "{find,find_by,find_by!,first,last,take,all,where,order,includes}";
const KERNEL = "{Kernel.,}";
const VERBS = "{get,post,put,patch,delete,head}";
/** Matches a value that was read from somewhere, and not built into a text. */
const AS_IT_CAME = "*.*";

const SINKS: SinkRule[] = [
  {
    flaw: "sql",
    calls: `${anywhere("where,rewhere,having,joins,order,reorder,group,pluck,find_by,find_by!,exists?,update_all,delete_by,destroy_by")}
      *.where.not ${MODEL}.{select,from,lock,sum,calculate}`,
    arguments: [0, "0.0", "conditions"],
    needs: "text",
  },
  {
    flaw: "sql",
    calls: `Arel.sql Sequel.lit ${anywhere("find_by_sql,count_by_sql")} *connection.{execute,exec_*,select_*}`,
  },
  { flaw: "sql", calls: "*.{execute,exec,exec_params,query,prepare,run,get_first_row,get_first_value}", needs: "sql" },
  {
    flaw: "command",
    calls: `${KERNEL}{system,exec,spawn,open} {Process,PTY}.spawn IO.popen Open3.{popen*,capture*,pipeline*}`,
  },
  { flaw: "command", calls: `${KERNEL}{system,exec,spawn} Open3.{popen*,capture*}`, arguments: [2], when: { 1: "-c" } },
  { flaw: "code", calls: `${KERNEL}eval binding.eval ${anywhere("instance_eval,class_eval,module_eval")}` },
  { flaw: "code", calls: anywhere("send,public_send,__send__,const_get,try"), when: { 0: AS_IT_CAME } },
  { flaw: "code", calls: "*.{constantize,safe_constantize}", arguments: ["receiver"] },
  { flaw: "template", calls: "ERB Erubi.Engine Haml.Engine erb haml slim" },
  { flaw: "template", calls: "render render_to_string", arguments: ["inline"] },
  { flaw: "path", calls: "render render_to_string", arguments: ["file"] },
  {
    flaw: "path",
    calls: `send_file File {File,IO}.{open,read,readlines,binread,write,binwrite,foreach,delete,unlink}
      Dir.{glob,entries,children} FileUtils.{rm*,remove*,touch} YAML.load_file`,
  },
  { flaw: "path", calls: "FileUtils.{cp,cp_r,copy,mv,move} File.rename", arguments: [0, 1] },
  {
    flaw: "ssrf",
    calls: `URI.open Net.HTTP Net.HTTP.{get,get_response,post,post_form,start} Faraday
      {HTTParty,Faraday,RestClient,HTTP,Excon,Typhoeus}.${VERBS}`,
  },
  { flaw: "redirect", calls: "redirect_to redirect", unless: { allow_other_host: "false" } },
  {
    flaw: "deserialisation",
    calls: "Marshal.{load,restore} {YAML,Psych}.{load,unsafe_load,load_stream} Oj.object_load",
  },
  { flaw: "xss", calls: "raw ActiveSupport.SafeBuffer", needs: "string" },
  { flaw: "xss", calls: "*.html_safe", arguments: ["receiver"], needs: "string" },
  {
    flaw: "assignment",
    calls: "*.{create,create!,update,update!,update_attributes,assign_attributes,build}",
    when: { 0: "*.{permit!,to_unsafe_h,to_unsafe_hash}" },
  },
  { flaw: "regex", calls: "Regexp Regexp.compile" },
  { flaw: "ldap", calls: "Net.LDAP.Filter.{construct,from_rfc2254}" },
  { flaw: "xpath", calls: "*.{xpath,at_xpath} REXML.XPath.{first,match}", arguments: [0, 1], needs: "text" },
];

export const table: FlowTable = {
  objects: { "<request>": `${HANDLER}.request Rack.Request ActionDispatch.Request` },
  handlers: [{ frameworks: "sinatra", inputs: "all", returnsMarkup: true }],
  sources: [
    { names: `${HANDLER}.{params,cookies}` },
    { names: "<request>.{params,parameters,query_parameters,request_parameters,GET,POST,cookies,headers}" },
    { names: "<request>.{body,raw_post,query_string,user_agent}" },
    { names: `${MODEL}.${FINDS} <template>.current_user`, shape: "stored" },
  ],
  sinks: SINKS,
  sanitisers: [
    { names: "*.{to_i,to_f,to_d,to_date,size,length,count,parameterize,strftime,present?,blank?,nil?,empty?}" },
    { names: "*.cookies.{signed,encrypted} *.{tempfile,presence_in}" },
    { names: `${anywhere("h,html_escape,escape_html,escapeHTML,sanitize,strip_tags,to_json")}`, flaws: ["xss"] },
    { names: `${anywhere("sanitize_sql*,quote,quote_column_name,quote_table_name")}`, flaws: ["sql"] },
    { names: "Shellwords.{escape,shellescape,join} *.{shellescape,shelljoin}", flaws: ["command"] },
    { names: "File.{basename,extname} ActiveStorage.Filename.sanitized", flaws: ["path"] },
    { names: "Regexp.{escape,quote}", flaws: ["regex"] },
  ],
  checks: [
    { names: "*.{match?,match}" },
    { names: STAYS_IN_FOLDER, flaws: ["path"] },
    { names: "*.start_with?", flaws: ["path", "redirect", "ssrf"] },
  ],
  carriers: `String Array URI URI.{parse,join,decode_www_form_component} CGI.unescape Base64.{,strict_,urlsafe_}decode64 JSON.parse
    File.{join,expand_path} Pathname Rails.root.join StringIO *.{join,merge,concat}`,
  formatters: `${KERNEL}{format,sprintf} *.%`,
  getters: "*.{fetch,dig}",
  mappers: "*.{map,collect,flat_map}",
  mutators: "*.{push,append,unshift,merge!}",
  finders: `${MODEL}.{${FINDS},joins,limit,create,create!,find_or_create_by,find_or_initialize_by}`,
  renders: [{ calls: VIEW, template: [0], context: ["self", 1, 2] }],
  templates: [RAILS_ERB, PLAIN_ERB],
  settings: [
    {
      flaw: "csrf",
      calls: "skip_before_{action,filter}",
      key: "0",
      value: "verify_authenticity_token",
      unless: { only: "*", if: "*" },
    },
    { flaw: "csrf", calls: "skip_forgery_protection", unless: { only: "*", if: "*" } },
    { flaw: "tls", key: "verify_mode", value: "OpenSSL.SSL.VERIFY_NONE" },
    { flaw: "tls", calls: "Faraday", key: "ssl.verify", value: "false" },
    { flaw: "tls", calls: `{HTTParty,RestClient.*}.{${VERBS},execute}`, key: "verify", value: "false" },
    { flaw: "token", calls: "JWT.decode", key: "2", value: "false" },
    { flaw: "cookie", key: "httponly", value: "false" },
    { flaw: "cipher", calls: "OpenSSL.Cipher", key: "0", value: "*{ecb,ECB}* {des,DES,rc4,RC4,bf,BF}*" },
    { flaw: "secret", calls: "JWT.{encode,decode} OpenSSL.HMAC.{hex,}digest", key: "1" },
    { flaw: "secret", calls: "set", key: "1", when: { 0: "session_secret" } },
  ],
  fastHashes: "{OpenSSL.,}Digest.{MD5,SHA1,SHA2,SHA256,SHA512}.{hex,base64,}digest",
  weakRandom: `${KERNEL}rand Random.rand`,
};
